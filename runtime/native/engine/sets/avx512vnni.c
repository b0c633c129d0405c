// AVX-512 with VNNI: Intel since Ice Lake, AMD since Zen 4.
#if defined __x86_64__ && !defined PORTABLE_ONLY
#define VNNI ""
#include "../vector/avx512.h"

#include "../kernels/all.h"

const Kernels edgebert_avx512vnni_kernels = ALL_KERNELS;
#endif
