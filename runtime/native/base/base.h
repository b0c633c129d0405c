// Failures, memory and lists.
//
// A call keeps its first failure. From then on it gets no memory and no list grows, so the work
// runs out by itself: code checks a pointer that it is given, and need not check each push.
#pragma once

#include "system.h"

#include "../engine/engine.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define NONE SIZE_MAX
// For one that runs for every character, even where the library is optimised for size.
#define IN_LINE static inline __attribute__((always_inline))

typedef struct {
    const System *system;
    edgebert_status status;
    edgebert_error *error; // or null
    uint64_t allowance;    // of memory, which only opening a file limits
    int (*cancelled)(void *context);
    void *context;
} Call;

INTERNAL Call start_call(const System *system, edgebert_error *error);

// The format knows %s and %zu. Gives false.
INTERNAL bool fail(Call *call, edgebert_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
INTERNAL bool fail_for_memory(Call *call);

static inline bool failed(const Call *call) { return call->status != EDGEBERT_OK; }

// False once the call has failed or its caller has cancelled it.
INTERNAL bool goes_on(Call *call);
INTERNAL bool spend(Call *call, uint64_t bytes);

// Memory that is freed all together.
typedef struct {
    Call *call; // that failures go to
    const System *system;
    struct Allocation *last;
} Pool;

static inline Pool new_pool(Call *call) { return (Pool){call, call->system, NULL}; }

INTERNAL void *take(Pool *pool, size_t count, size_t size); // zeros, or null
INTERNAL void free_pool(Pool *pool);

#define NEW(pool, Type, count) ((Type *)take(pool, count, sizeof(Type)))
// A pool that lasts to the end of the block.
#define SCRATCH(name, call) __attribute__((cleanup(free_pool))) Pool name = new_pool(call)

// It starts as {.pool = pool}. Its old items stay readable after it grows.
#define LIST(Type)                                                                                 \
    struct {                                                                                       \
        Pool *pool;                                                                                \
        __typeof__(Type) *at;                                                                      \
        size_t count, room;                                                                        \
    }

// Make room for `more` items of `size` bytes in any LIST.
INTERNAL bool grow(void *list, size_t more, size_t size);

#define RESERVE(list, more)                                                                        \
    ((list)->room - (list)->count >= (more) || grow(list, more, sizeof *(list)->at))
#define PUSH(list, ...)                                                                            \
    do {                                                                                           \
        __typeof__(*(list)->at) pushed = __VA_ARGS__;                                              \
        if (RESERVE(list, 1)) (list)->at[(list)->count++] = pushed;                                \
    } while (0)
#define LAST(list) ((list)->at[(list)->count - 1])

typedef bool (*Precedes)(const void *first, const void *second);

// Items that are equal keep their order.
INTERNAL void sort(Call *call, void *items, size_t count, size_t size, Precedes precedes);

static inline size_t lesser(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t greater(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t minus(size_t a, size_t b) { return a > b ? a - b : 0; }

// Compilers expect memcpy and memset of any system, and call them by themselves.
static inline void copy_bytes(void *to, const void *from, size_t size) {
    if (size) __builtin_memcpy(to, from, size);
}

INTERNAL size_t length_of(const char *string);
INTERNAL bool is_named(const char *name, const char *wanted);

// The little-endian number in `size` bytes.
static inline uint64_t number_at(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    while (size--) value = value << 8 | bytes[size];
    return value;
}

// The code point at `*at`, which moves past it. INVALID, and one byte on, if it is not UTF-8.
INTERNAL uint32_t read_utf8(const uint8_t *bytes, size_t size, size_t *at);
INTERNAL size_t write_utf8(uint32_t code, uint8_t bytes[4]); // gives how many
enum { INVALID = 0x110000, REPLACEMENT = 0xfffd };
