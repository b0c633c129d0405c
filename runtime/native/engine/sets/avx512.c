// AVX-512 without VNNI: Skylake servers.
#if defined __x86_64__ && !defined PORTABLE_ONLY
#include "../vector/avx512.h"

#include "../kernels/all.h"

const Kernels edgebert_avx512_kernels = ALL_KERNELS;
#endif
