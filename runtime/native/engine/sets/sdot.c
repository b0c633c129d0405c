// ARM's dot product: Cortex-A55 and A75 on, and Apple's M1.
#ifdef __aarch64__
#define TARGET __attribute__((target("arch=armv8.2-a+dotprod")))
#define TILE_ROWS 5
#include "../vector/neon.h"

#include "../kernels/all.h"

const Kernels edgebert_sdot_kernels = ALL_KERNELS;
#endif
