// The C library with a few handles for tests: counted memory that can run out, an engine that can
// be scripted, and the tokenizer by itself. It links to the engine that Python loads.
#define _GNU_SOURCE
#define EDGEBERT_SHARED
#define INTERNAL static
#include "base/system.h"
#include "engine/engine.h"
#include "system/libc.h"

#define PROBE __attribute__((visibility("default")))

PROBE long probe_blocks;        // that have not been freed
PROBE long probe_fails_in = -1; // so many allocations from now

static bool may_allocate(void) {
    if (probe_fails_in >= 0 && probe_fails_in-- == 0) return false;
    __atomic_fetch_add(&probe_blocks, 1, __ATOMIC_RELAXED);
    return true;
}

static void *counted_calloc(size_t count, size_t size) {
    return may_allocate() ? calloc(count, size) : NULL;
}

static void counted_free(void *memory) {
    if (memory) __atomic_fetch_sub(&probe_blocks, 1, __ATOMIC_RELAXED);
    free(memory);
}

static void *counted_map(size_t size) {
    return may_allocate() ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0)
                          : MAP_FAILED;
}

static void counted_unmap(void *memory, size_t size) {
    __atomic_fetch_sub(&probe_blocks, 1, __ATOMIC_RELAXED);
    munmap(memory, size);
}

#define calloc counted_calloc
#define free counted_free
#define mmap(address, size, ...) counted_map(size)
#define munmap counted_unmap
#include "system/posix.c"

// If it is set, it answers in the engine's place. Models must then have one thread.
PROBE void (*probe_script)(size_t texts, const uint32_t *lengths, const uint32_t *ids,
                           const uint32_t *type_ids, float *output);

static _Thread_local struct {
    size_t texts;
    const uint32_t *lengths, *ids, *type_ids;
} prepared;

static size_t noted_prepare(Job *job, const Engine *engine, size_t threads, size_t texts,
                            size_t tokens, const uint32_t *lengths, const uint32_t *ids,
                            const uint32_t *type_ids) {
    prepared = (__typeof__(prepared)){texts, lengths, ids, type_ids};
    return edgebert_engine_prepare(job, engine, threads, texts, tokens, lengths, ids, type_ids);
}

static void scripted_start(Job *job, void *workspace, float *output) {
    if (probe_script) {
        probe_script(prepared.texts, prepared.lengths, prepared.ids, prepared.type_ids, output);
    }
    edgebert_engine_start(job, workspace, output);
}

#define edgebert_engine_prepare noted_prepare
#define edgebert_engine_start scripted_start
#define edgebert_engine_run(job, thread) (probe_script ? DONE : edgebert_engine_run(job, thread))
#include "edgebert.c"

// A model that has only a tokenizer. The caller keeps `settings`.
PROBE Model *probe_tokenizer(const uint8_t *settings, size_t size, const uint8_t *stored,
                             size_t stored_size) {
    Call call = start_call(&edgebert_system, NULL);
    Pool pool = new_pool(&call);
    Model *model = NEW(&pool, Model, 1);
    model->pool = pool;
    Archive archive = {.call = &call, .source = &(Source){.name = "It"}};
    Reader reader = {&archive, {settings, size}};
    load_tokenizer(&model->tokenizer, &model->pool, &reader, (Bytes){stored, stored_size});
    if (!failed(&call) && !reader.rest.size) return model;
    edgebert_close(model);
    return NULL;
}

// Gives how many there are. The caller frees them with edgebert_free.
PROBE size_t probe_tokens(const Model *model, edgebert_text text, const Token **found) {
    Request request = {0};
    start_request(&request, "", model, model->task, NULL, 0, NULL);
    Tokens tokens = tokenize(&request.scratch, &model->tokenizer, decoded(&request.scratch, text));
    copy_bytes(new_results(&request, tokens.count, sizeof(Token)), tokens.at,
               tokens.count * sizeof(Token));
    finish_request(&request, (void *)found);
    return tokens.count;
}

// For the benchmark. Gives how many tokens there are.
PROBE size_t probe_count_tokens(const Model *model, const edgebert_text *texts, size_t count) {
    Call call = start_call(&edgebert_system, NULL);
    size_t tokens = 0;
    for (size_t at = 0; at < count; at++) {
        SCRATCH(pool, &call);
        tokens += tokenize(&pool, &model->tokenizer, decoded(&pool, texts[at])).count;
    }
    return tokens;
}

PROBE bool probe_inflates(const uint8_t *deflated, size_t size, const uint8_t *expected,
                          size_t expected_size) {
    Call call = start_call(&edgebert_system, NULL);
    SCRATCH(pool, &call);
    const uint8_t *found = inflate(&pool, (Bytes){deflated, size}, expected_size);
    return found && !__builtin_memcmp(found, expected, expected_size);
}

PROBE uint32_t probe_crc(const uint8_t *bytes, size_t size, uint32_t so_far) {
    Crc crc;
    prepare_crc(&crc);
    return crc32_of(&crc, so_far, (Bytes){bytes, size});
}
