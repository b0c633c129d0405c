// AVX-512 without VNNI: Skylake servers.
#ifdef __x86_64__
#include "../vector/avx512.h"

#include "../kernels/all.h"

const Kernels edgebert_avx512_kernels = ALL_KERNELS;
#endif
