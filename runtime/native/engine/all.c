// The engine as one translation unit, so that its inner names stay out of an app's way. Each file
// of sets/ is compiled beside it.
#define INTERNAL static

// NOLINTBEGIN(bugprone-suspicious-include)
#include "dispatch.c"
#include "job.c"
#include "packed.c"
#include "positions.c"
#include "schedule.c"
#include "weights.c"

// These do little for each weight, so their size counts for more than their speed.
#ifdef __clang__
#pragma clang attribute push(__attribute__((minsize)), apply_to = function)
#endif
#include "buffers.c"
#include "load.c"
#ifdef __clang__
#pragma clang attribute pop
#endif
// NOLINTEND(bugprone-suspicious-include)
