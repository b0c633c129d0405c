// The library with its bridge, as one translation unit. It is compiled in place of edgebert.c.

// NOLINTBEGIN(bugprone-suspicious-include)
#include "../edgebert.c"
#include "bridge.c"
#include "messages.c"
// NOLINTEND(bugprone-suspicious-include)
