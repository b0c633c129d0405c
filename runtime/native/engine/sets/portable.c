// Plain C, for any processor. The other sets are tested against it.
#define TARGET
#define TILE_ROWS 2
#define TILE_VECTORS 4
#define QUERY_ROWS 4
#include "../vector/scalar.h"

#include "../kernels/all.h"

const Kernels edgebert_portable_kernels = ALL_KERNELS;
