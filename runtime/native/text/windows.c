// Read a text of any length in bounded parts and windows: windows.py.
#include "rules.h"

Places text_parts(Pool *pool, Text text) {
    Places parts = {.pool = pool};
    size_t start = 0;
    while (text.count - start > PART_CHARACTERS) {
        Text reach = slice(text, 0, start + PART_CHARACTERS);
        Match cut;
        size_t tried = 0;
        while (tried < COUNT(PART_CUTS) && !match_at(PART_CUTS[tried], reach, start, &cut)) tried++;
        size_t end = tried < COUNT(PART_CUTS) ? cut.end : reach.count;
        PUSH(&parts, {start, end});
        start = end;
    }
    PUSH(&parts, {start, text.count});
    return parts;
}

Windows sliding_windows(Pool *pool, size_t count, size_t size, bool overlap) {
    Windows windows = {.pool = pool};
    size = greater(size, 1);
    size_t margin = overlap ? size / 8 : 0, start = 0, kept = 0;
    for (; count > start + size; start = kept - margin) {
        PUSH(&windows, {{start, start + size}, {kept, start + size - margin}});
        kept = start + size - margin;
    }
    PUSH(&windows, {{overlap ? minus(count, size) : start, count}, {kept, count}});
    return windows;
}
