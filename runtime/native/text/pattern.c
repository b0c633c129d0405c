// Match Python's regular expressions, which tools/c_tables/patterns.py has compiled into a graph.
//
// It backtracks as Python does. The graph has no cycle, so the recursion's depth is bounded
// whatever the text.
#include "text.h"

typedef enum {
    ACCEPT,
    FAIL,
    EITHER,     // `body`, which can start only with `set`; or else what follows
    GREEDY,     // from `least` to `most` characters of `set`, the most first
    LAZY,       // the fewest first
    POSSESSIVE, // the most, and no fewer
    LOOP,       // `body` from `least` to `most` times, and none is given back
    AHEAD,      // whether `body` matches here
    NOT_AHEAD,
    BEHIND, // whether it matches `least` characters back
    NOT_BEHIND,
    BOUNDARY, // of a word, whose characters are `set`
    END,
    OPEN, // the group
    CLOSE,
    SAME, // the group's text again
} Test;

enum { UNBOUNDED = 255, ANYTHING = 0 };

typedef struct {
    Test test;
    unsigned least, most, set, body, following;
} Node;

// Its counts, `least` times 256 plus `most`, take the place of the set or the body that it lacks.
typedef struct {
    uint16_t test : 4, set : 12, body, following;
} PackedNode;

typedef struct {
    uint32_t low[4]; // a bit for each character of ASCII
    // For the others: bits for spaces, digits, letters and the rest, and ranges that are the
    // reverse.
    uint8_t classes, first_flip, past_flips;
} Set;

#include "../generated/patterns.h"

IN_LINE Node node_at(size_t number) {
    PackedNode node = NODES[number];
    unsigned counts = node.test >= LOOP ? node.set : node.body;
    return (Node){node.test, counts >> 8, counts & 255, node.set, node.body, node.following};
}

static bool is_in_high(const Set *set, Char c) {
    size_t bit = 3;
    if (has(c, IS_ALNUM)) bit = has(c, IS_DECIMAL) ? 1 : 2;
    if (has(c, IS_SPACE)) bit = 0;
    bool is_in = set->classes >> bit & 1;
    for (size_t k = set->first_flip; k < set->past_flips && SET_FLIPS[k] <= c; k++) is_in = !is_in;
    return is_in;
}

static inline bool is_next(size_t set, Text text, size_t at) {
    if (at >= text.count) return false;
    Char c = text.at[at];
    return c < 128 ? SETS[set].low[c / 32] >> c % 32 & 1 : is_in_high(&SETS[set], c);
}

static inline bool can_start(Node either, Text text, size_t at) {
    return either.set == ANYTHING || is_next(either.set, text, at);
}

static size_t most_of(Node node) { return node.most == UNBOUNDED ? NONE : node.most; }

// NOLINTBEGIN(misc-no-recursion)
static size_t walk(Text text, Match *match, size_t start, size_t at, bool must_end);

// Try each length of a run that can be given back. The last is left to the caller.
static size_t walk_run(Text text, Match *match, Node node, size_t *at, bool must_end) {
    size_t least = *at + node.least, most = *at;
    size_t limit = node.test == LAZY ? node.least : most_of(node);
    while (most - *at < limit && is_next(node.set, text, most)) most++;
    if (most < least) {
        *at = NONE;
        return NONE;
    }
    for (; node.test == GREEDY && most > least; most--) {
        size_t end = walk(text, match, node.following, most, must_end);
        if (end != NONE) return end;
    }
    for (; node.test == LAZY && most - *at < most_of(node) && is_next(node.set, text, most);
         most++) {
        size_t end = walk(text, match, node.following, most, must_end);
        if (end != NONE) return end;
    }
    *at = most;
    return NONE;
}

static size_t walk_loop(Text text, Match *match, Node node, size_t at) {
    for (size_t times = 0; times < most_of(node); times++) {
        size_t end = walk(text, match, node.body, at, false);
        if (end == NONE) return times < node.least ? NONE : at;
        if (end == at) break;
        at = end;
    }
    return at;
}

static size_t walk_group(Text text, Match *match, Node node, size_t at, bool must_end) {
    Match before = *match;
    *(node.test == OPEN ? &match->group.start : &match->group.end) = at;
    match->has_group = node.test == CLOSE;
    size_t end = walk(text, match, node.following, at, must_end);
    if (end == NONE) *match = before;
    return end;
}

// Where a node that has no choice to make leaves off, or NONE.
static size_t step(Text text, Match *match, Node node, size_t at) {
    bool passes = false;
    switch (node.test) {
    case LOOP: return walk_loop(text, match, node, at);
    case AHEAD:
    case NOT_AHEAD:
    case BEHIND:
    case NOT_BEHIND:
        passes = at >= node.least && walk(text, match, node.body, at - node.least, false) != NONE;
        passes ^= node.test == NOT_AHEAD || node.test == NOT_BEHIND;
        break;
    case BOUNDARY: passes = is_next(node.set, text, at - 1) != is_next(node.set, text, at); break;
    case END: passes = at == text.count; break;
    case SAME: {
        Text group = within(text, match->group);
        passes = match->has_group && equal(group, slice(text, at, at + group.count));
        at += group.count;
        break;
    }
    default: break;
    }
    return passes ? at : NONE;
}

// Where a match from node `start` ends, or NONE.
static size_t walk(Text text, Match *match, size_t start, size_t at, bool must_end) {
    for (Node node = node_at(start); at != NONE; node = node_at(node.following)) {
        size_t end = NONE;
        if (node.test == POSSESSIVE && node.least == 1 && node.most == 1) { // most nodes
            if (!is_next(node.set, text, at++)) return NONE;
        } else if (node.test == EITHER) {
            if (can_start(node, text, at)) end = walk(text, match, node.body, at, must_end);
        } else if (node.test == ACCEPT) {
            return must_end && at != text.count ? NONE : at;
        } else if (node.test == GREEDY || node.test == LAZY || node.test == POSSESSIVE) {
            end = walk_run(text, match, node, &at, must_end);
        } else if (node.test == OPEN || node.test == CLOSE) {
            return walk_group(text, match, node, at, must_end);
        } else {
            at = step(text, match, node, at);
        }
        if (end != NONE) return end;
    }
    return NONE;
}
// NOLINTEND(misc-no-recursion)

static bool try_at(Pattern pattern, Text text, size_t at, bool must_end, Match *match) {
    *match = (Match){.start = at};
    match->end = at <= text.count ? walk(text, match, pattern, at, must_end) : NONE;
    return match->end != NONE;
}

bool match_at(Pattern pattern, Text text, size_t at, Match *match) {
    return try_at(pattern, text, at, false, match);
}

bool match_to_end(Pattern pattern, Text text, size_t at, Match *match) {
    return try_at(pattern, text, at, true, match);
}

bool search(Pattern pattern, Text text, size_t from, Match *match) {
    Node first = node_at(pattern);
    for (size_t at = from; at <= text.count; at++) {
        if (can_start(first, text, at) && try_at(pattern, text, at, false, match)) return true;
    }
    return false;
}

OUT_OF_LINE bool starts(Pattern pattern, Text text, size_t at) {
    return match_at(pattern, text, at, &(Match){0});
}

OUT_OF_LINE bool is_whole(Pattern pattern, Text text) {
    return match_to_end(pattern, text, 0, &(Match){0});
}

OUT_OF_LINE bool holds(Pattern pattern, Text text, size_t from) {
    return search(pattern, text, from, &(Match){0});
}
