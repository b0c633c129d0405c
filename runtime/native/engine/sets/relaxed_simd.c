// Relaxed WebAssembly SIMD, which has a dot product of bytes and a fused multiply-add.
#ifdef __wasm_relaxed_simd__
#define SUMS_PAIRS_IN_16_BITS
#include "../vector/wasm.h"

#include "../kernels/all.h"

const Kernels edgebert_relaxed_simd_kernels = ALL_KERNELS;
#endif
