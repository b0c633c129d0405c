// ARM's int8 matrix product: Cortex-A510 and A710 on, Apple's M2, and Snapdragon X.
#ifdef __aarch64__
#define TARGET __attribute__((target("arch=armv8.2-a+dotprod+i8mm")))
#define I8MM
#define TILE_ROWS 6
#define WIDE_TILE_ROWS 5
#include "../vector/neon.h"

#include "../kernels/all.h"

const Kernels edgebert_i8mm_kernels = ALL_KERNELS;
#endif
