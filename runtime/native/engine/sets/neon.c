// Plain NEON: every ARM64 processor.
#ifdef __aarch64__
#define TARGET
#define SUMS_PAIRS_IN_16_BITS
#define TILE_ROWS 3
#include "../vector/neon.h"

#include "../kernels/all.h"

const Kernels edgebert_neon_kernels = ALL_KERNELS;
#endif
