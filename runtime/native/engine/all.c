// The engine as one translation unit, so that its inner names stay out of an app's way. Each file
// of sets/ is compiled beside it.
#define INTERNAL static

// NOLINTBEGIN(bugprone-suspicious-include)
#include "buffers.c"
#include "dispatch.c"
#include "job.c"
#include "load.c"
#include "packed.c"
#include "positions.c"
#include "schedule.c"
#include "weights.c"
// NOLINTEND(bugprone-suspicious-include)
