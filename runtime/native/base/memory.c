// Pools, lists that grow in them, and sorting.
#include "base.h"

// Each is a block of its own, so that a sanitizer can guard its end.
typedef struct Allocation {
    struct Allocation *before;
    _Alignas(8) char bytes[];
} Allocation;

void *take(Pool *pool, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) bytes = SIZE_MAX / 2;
    if (!spend(pool->call, bytes)) return NULL;
    Allocation *allocation = pool->system->allocate(sizeof *allocation + bytes);
    if (!allocation) {
        fail_for_memory(pool->call);
        return NULL;
    }
    allocation->before = pool->last;
    pool->last = allocation;
    return allocation->bytes;
}

// The pool itself may lie in its own memory.
OUT_OF_LINE void free_pool(Pool *pool) {
    Pool freed = *pool;
    pool->last = NULL;
    for (Allocation *before; freed.last; freed.last = before) {
        before = freed.last->before;
        freed.system->release(freed.last);
    }
}

OUT_OF_LINE bool grow(void *list, size_t more, size_t size) {
    LIST(char) *items = list;
    size_t room = greater(greater(items->count + more, 2 * items->count), 16);
    char *larger = take(items->pool, room, size);
    if (!larger) return false;
    copy_bytes(larger, items->at, items->count * size);
    items->at = larger, items->room = room;
    return true;
}

static void merge_runs(char *to, const char *left, const char *middle, const char *end, size_t size,
                       Precedes precedes) {
    for (const char *right = middle; left < middle || right < end; to += size) {
        bool takes_right = left == middle || (right < end && precedes(right, left));
        const char **from = takes_right ? &right : &left;
        copy_bytes(to, *from, size);
        *from += size;
    }
}

void sort(Call *call, void *items, size_t count, size_t size, Precedes precedes) {
    if (count < 2) return;
    SCRATCH(scratch, call);
    char *from = items, *to = take(&scratch, count, size);
    if (!to) return;
    for (size_t run = 1; run < count; run *= 2) {
        for (size_t start = 0; start < count; start += 2 * run) {
            merge_runs(to + start * size, from + start * size,
                       from + lesser(start + run, count) * size,
                       from + lesser(start + 2 * run, count) * size, size, precedes);
        }
        char *merged = to;
        to = from, from = merged;
    }
    if (from != items) copy_bytes(items, from, count * size);
}
