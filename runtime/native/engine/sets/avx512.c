// AVX-512 without VNNI: Skylake servers.
#ifdef __x86_64__
#include "../vector/avx512.h"

#include "../kernels/all.h"

const Kernels avx512_kernels = ALL_KERNELS;
#endif
