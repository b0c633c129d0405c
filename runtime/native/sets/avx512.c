// AVX-512 without VNNI: Skylake servers.
#ifdef __x86_64__
#define TARGET __attribute__((target("avx2,fma,avx512f,avx512dq,avx512bw,avx512vl")))
#include "../vector/avx512.h"

#include "../kernels/all.h"

const Kernels avx512_kernels = ALL_KERNELS;
#endif
