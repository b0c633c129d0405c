// A model's helper threads. They start when they are first needed, and sleep between calls.
#pragma once

#include "base.h"

enum { MOST_HELPERS = 255 };

typedef struct {
    const System *system;
    Monitor *monitor; // guards the rest
    struct Offer *offers;
    Thread *helpers[MOST_HELPERS];
    size_t count;
    bool is_closing;
} Team;

// Call `work` with thread number 0 here, and offer the numbers from 1 to `threads - 1` to helpers.
// Any of those may come late, or never. All that came have returned when this does.
INTERNAL void share(Team *team, size_t threads, void (*work)(void *context, size_t thread),
                    void *context);
INTERNAL void close_team(Team *team);
