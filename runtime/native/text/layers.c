// Combine the stretches of a text that several rules mark: layers.py.
#include "rules.h"

void add_marks(Marks *marks, Marks more) {
    for (size_t at = 0; at < more.count; at++) PUSH(marks, more.at[at]);
}

static bool precedes_mark(const void *first, const void *second) {
    const Mark *a = first, *b = second;
    if (a->place.start != b->place.start) return a->place.start < b->place.start;
    if (a->place.end != b->place.end) return a->place.end < b->place.end;
    return a->type != b->type ? a->type < b->type : a->score < b->score;
}

void sort_marks(Marks *marks) {
    sort(marks->pool->call, marks->at, marks->count, sizeof(Mark), precedes_mark);
}

void merge_marks(Marks *marks) {
    sort_marks(marks);
    size_t count = 0;
    for (size_t at = 0; at < marks->count; at++) {
        Mark mark = marks->at[at], *last = count ? &marks->at[count - 1] : NULL;
        if (!last || mark.place.start >= last->place.end) {
            marks->at[count++] = mark;
            continue;
        }
        last->place.end = greater(last->place.end, mark.place.end);
        if (mark.score > last->score) last->type = mark.type, last->score = mark.score;
    }
    marks->count = count;
}

static bool is_escaped_space(Text text, size_t at) {
    return char_at(text, at) == '\\' && index_of(TEXT(U"nrt"), char_at(text, at + 1)) != NONE;
}

// Only an end that was cut is trimmed, and an escaped line break counts as white space.
static void add_trimmed(Marks *marks, Text text, Mark mark, size_t start, size_t end) {
    while (mark.place.start < start && start < end && !has(char_at(text, start), IS_ALNUM)) {
        start += is_escaped_space(text, start) ? 2 : 1;
    }
    while (start < end && end < mark.place.end) {
        Char last = char_at(text, end - 1);
        if (end - start >= 2 && is_escaped_space(text, end - 2)) {
            end -= 2;
        } else if (has(last, IS_ALNUM) || last == ';') { // which ends "&eacute;"
            break;
        } else {
            end--;
        }
    }
    if (start < end) PUSH(marks, {{start, end}, mark.type, mark.score});
}

Marks uncovered(Pool *pool, Text text, Marks layer, Marks cover) {
    Marks left = {.pool = pool};
    for (size_t k = 0, first = 0; k < layer.count; k++) {
        Mark mark = layer.at[k];
        while (first < cover.count && cover.at[first].place.end <= mark.place.start) first++;
        size_t at = first, start = mark.place.start;
        for (; at < cover.count && cover.at[at].place.start < mark.place.end; at++) {
            add_trimmed(&left, text, mark, start, cover.at[at].place.start);
            start = cover.at[at].place.end;
        }
        if (at == first) {
            PUSH(&left, mark);
        } else {
            add_trimmed(&left, text, mark, start, mark.place.end);
        }
    }
    return left;
}

void stack_under(Marks *top, Text text, Marks layer) {
    if (!layer.count) return;
    SCRATCH(scratch, top->pool->call);
    add_marks(top, uncovered(&scratch, text, layer, *top));
    sort_marks(top);
}
