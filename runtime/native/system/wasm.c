// Memory in WebAssembly, which has no files and one thread. Each model has an instance of its own,
// and its memory goes back to the browser when that is dropped.
#ifdef __wasm__

#include "../base/system.h"

enum { PAGE = 1 << 16, LINE_BYTES = 64, SIZES_PER_DOUBLING = 4, SIZES = 32 * SIZES_PER_DOUBLING };

// Blocks come in sizes that are at most a quarter apart, and a freed one waits in its size's list.
typedef struct Block {
    struct Block *next;
    size_t size; // its number among the sizes
    _Alignas(16) char bytes[];
} Block;

static Block *free_blocks[SIZES];
static uint64_t used, grown; // the ends of the last block and of the memory

static uint64_t bytes_in(size_t size) {
    return (uint64_t)(SIZES_PER_DOUBLING + size % SIZES_PER_DOUBLING)
           << (4 + size / SIZES_PER_DOUBLING);
}

// Its pages are zeros, and cost nothing until they are touched.
static Block *new_block(uint64_t bytes) {
    if (!grown) used = grown = (uint64_t)__builtin_wasm_memory_size(0) * PAGE;
    if (used + bytes > grown) {
        uint64_t pages = (used + bytes - grown) / PAGE + 16; // each growth costs a collection
        if (__builtin_wasm_memory_grow(0, (size_t)pages) == SIZE_MAX) return NULL;
        grown += pages * PAGE;
    }
    used += bytes;
    return (Block *)(uintptr_t)(used - bytes); // NOLINT(performance-no-int-to-ptr)
}

static void *allocate_zeros(size_t wanted) {
    size_t size = 0;
    while (bytes_in(size) < (uint64_t)wanted + sizeof(Block)) size++;
    // Up to twice the size will do, or texts of many lengths would each leave blocks behind.
    for (size_t near = size; near <= size + SIZES_PER_DOUBLING; near++) {
        Block *block = free_blocks[near];
        if (!block) continue;
        free_blocks[near] = block->next;
        return __builtin_memset(block->bytes, 0, wanted);
    }
    Block *block = new_block(bytes_in(size));
    if (!block) return NULL;
    block->size = size;
    return block->bytes;
}

static void release_memory(void *memory) {
    if (!memory) return;
    Block *block = (Block *)memory - 1;
    block->next = free_blocks[block->size];
    free_blocks[block->size] = block;
}

// The block's own address stands just before the aligned one.
static void *map_pages(size_t size) {
    char *memory = size < SIZE_MAX - LINE_BYTES ? allocate_zeros(size + LINE_BYTES) : NULL;
    if (!memory) return NULL;
    void **aligned = (void **)(memory + LINE_BYTES - (uintptr_t)memory % LINE_BYTES);
    aligned[-1] = memory;
    return (void *)aligned;
}

static void unmap_pages(void *memory, size_t size) {
    (void)size;
    release_memory(((void **)memory)[-1]);
}

static Cores count_cores(void) { return (Cores){1, 1, 1}; }
static Monitor *new_monitor(void) { return allocate_zeros(1); }
static void free_monitor(Monitor *monitor) { release_memory(monitor); }
static void do_nothing(Monitor *monitor) { (void)monitor; }

// With one core, nothing starts a thread or waits for one.
const System edgebert_system = {
    .allocate = allocate_zeros,
    .release = release_memory,
    .map = map_pages,
    .unmap = unmap_pages,
    .count_cores = count_cores,
    .new_monitor = new_monitor,
    .free_monitor = free_monitor,
    .lock = do_nothing,
    .unlock = do_nothing,
};

#endif
