// AVX2 with FMA: Intel since Haswell, and every AMD Zen.
#if defined __x86_64__ && !defined PORTABLE_ONLY
#define PAIRS_WORDS
#define TILE_ROWS 5 // the other registers hold sums of 16 bits
#define WIDE_TILE_ROWS 6
#include "../vector/avx2.h"

#include "../kernels/all.h"

const Kernels edgebert_avx2_kernels = ALL_KERNELS;
#endif
