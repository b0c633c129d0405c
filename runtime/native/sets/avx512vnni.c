// AVX-512 with VNNI: Intel since Ice Lake, AMD since Zen 4.
#ifdef __x86_64__
#define TARGET __attribute__((target("avx2,fma,avx512f,avx512dq,avx512bw,avx512vl")))
#define VNNI ""
#include "../vector/avx512.h"

#include "../kernels/all.h"

const Kernels avx512vnni_kernels = ALL_KERNELS;
#endif
