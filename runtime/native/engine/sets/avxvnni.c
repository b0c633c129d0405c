// AVX-VNNI: Intel's laptops and desktops since Alder Lake.
#if defined __x86_64__ && !defined PORTABLE_ONLY
#ifdef AVXVNNI_AS_AVX512
#define VNNI ""
#else
#define VNNI "%{vex%} "
#endif
#define TILE_ROWS 6
#include "../vector/avx2.h"

#include "../kernels/all.h"

const Kernels edgebert_avxvnni_kernels = ALL_KERNELS;
#endif
