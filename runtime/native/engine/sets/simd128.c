// Plain WebAssembly SIMD. It multiplies no bytes, so int8 is widened to int16 outside the inner
// loop.
#ifdef __wasm_simd128__
#define WIDENS_INT8
#include "../vector/wasm.h"

#include "../kernels/all.h"

const Kernels edgebert_simd128_kernels = ALL_KERNELS;
#endif
