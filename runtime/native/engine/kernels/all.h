// Every kernel, compiled over the vector layer that a set has included.
#pragma once

// clang-format off: each builds on those before it
#include "tile.h"
#include "activations.h"
#include "rows.h"
#include "matmul.h"
#include "heads.h"
#include "relative.h"
#include "folded.h"
#include "attention.h"
// clang-format on

#ifndef PRECISE_KIND
#define PRECISE_KIND INT8_TWICE
#endif

#ifndef WIDEN
#define WIDEN edgebert_widen
#endif

#define ALL_KERNELS                                                                                \
    {packed_bytes_of, pack,           each_row, matmul,      attention,                            \
     attention_bytes, pack_positions, WIDEN,    PRECISE_KIND}
