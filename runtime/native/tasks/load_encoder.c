// Hand the file's program to the engine, on the best instruction set that passes the self-test.
#include "model.h"

enum { ALIGNMENT = 64, HUGE_PAGE = 2 << 20 };

// One large block holds all that a run streams through, so that it takes few pages.
typedef struct Slab {
    struct Slab *before;
    size_t size, used;
} Slab;

typedef struct {
    Encoder *encoder;
    const Archive *archive;
    Pool scratch;
    LIST(uint8_t) piece; // the last that was read
} Loading;

static void host_allocate(void *context, size_t size, void **memory) {
    const Loading *loading = context;
    Call *call = loading->archive->call;
    size += -size % ALIGNMENT;
    if (!spend(call, size)) return;
    Slab *slab = loading->encoder->slabs;
    if (!slab || size > slab->size - slab->used) {
        uint64_t weights = loading->archive->weights.size;
        // Weights of under eight bits outgrow the first.
        uint64_t wanted =
            ALIGNMENT + size + HUGE_PAGE + (slab ? weights / 3 : weights + weights / 32);
        slab = wanted <= SIZE_MAX ? call->system->map((size_t)wanted) : NULL;
        if (!slab) {
            fail_for_memory(call);
            return;
        }
        *slab = (Slab){loading->encoder->slabs, (size_t)wanted, ALIGNMENT};
        loading->encoder->slabs = slab;
    }
    *memory = (char *)slab + slab->used;
    slab->used += size;
}

// Where the weights lie in the caller's memory, if they can be used there.
static const void *in_place(const Archive *archive, size_t offset) {
    if (!archive->source->bytes) return NULL;
    const uint8_t *weights = archive->source->bytes + archive->weights.start;
    return (uintptr_t)weights % sizeof(float) ? NULL : weights + offset;
}

static const void *read_weights(const Archive *archive, size_t offset, size_t size, void *to) {
    if (to && read_source(archive->source, archive->weights.start + offset, size, to)) return to;
    fail_as_damaged(archive, "its weights cannot be read");
    return NULL;
}

static void host_read(void *context, size_t offset, size_t size, const void **bytes) {
    Loading *loading = context;
    *bytes = in_place(loading->archive, offset);
    if (*bytes || !RESERVE(&loading->piece, size)) return;
    *bytes = read_weights(loading->archive, offset, size, loading->piece.at);
}

static void host_hold(void *context, size_t offset, size_t size, const void **bytes) {
    const Loading *loading = context;
    *bytes = in_place(loading->archive, offset);
    if (*bytes) return;
    void *copy = NULL;
    host_allocate(context, size, &copy);
    *bytes = read_weights(loading->archive, offset, size, copy);
}

void free_encoder(Encoder *encoder, const System *system) {
    free_workspaces(encoder, system);
    for (Slab *before; encoder->slabs; encoder->slabs = before) {
        before = encoder->slabs->before;
        system->unmap(encoder->slabs, encoder->slabs->size);
    }
}

// What the float model said to a short input, at some places of its output.
typedef struct {
    Ids ids, type_ids, places;
    const float *output;
    double tolerance;
} KnownAnswer;

typedef LIST(KnownAnswer) KnownAnswers;

static Ids read_ids(Reader *reader) {
    Bytes blob = read_blob(reader, sizeof(uint32_t));
    return (Ids){(const uint32_t *)blob.at, blob.size / sizeof(uint32_t)};
}

static KnownAnswers read_known_answers(Pool *pool, Reader *reader) {
    enum { MOST_KNOWN_ANSWERS = 16, MOST_KNOWN_TOKENS = 256 };
    KnownAnswers answers = {.pool = pool};
    for (size_t count = read_number(reader, 0, MOST_KNOWN_ANSWERS); count; count--) {
        KnownAnswer known;
        known.ids = read_ids(reader);
        known.type_ids = read_ids(reader);
        known.places = read_ids(reader);
        Bytes output = read_blob(reader, sizeof(float));
        known.output = (const float *)output.at;
        known.tolerance = read_real(reader);
        require(reader, known.ids.count <= MOST_KNOWN_TOKENS &&
                            known.ids.count == known.type_ids.count &&
                            known.places.count == output.size / sizeof(float));
        PUSH(&answers, known);
    }
    return answers;
}

static bool gives(const Model *model, Reader *reader, KnownAnswer known) {
    Call *call = reader->archive->call;
    SCRATCH(scratch, call);
    Batch batch = new_batch(&scratch, model);
    append(&batch.ids, known.ids);
    append(&batch.type_ids, known.type_ids);
    PUSH(&batch.rows, {.count = known.ids.count});
    run_batch(&batch, false);
    if (call->status == EDGEBERT_DEVICE_ERROR) { // another set may give no NaN
        call->status = EDGEBERT_OK;
        return false;
    }
    size_t size = model->encoder.width * (model->encoder.per_text ? 1 : known.ids.count);
    double squares = 0;
    for (size_t at = 0; at < known.places.count && require(reader, known.places.at[at] < size);
         at++) {
        double error = (double)batch.rows.at[0].output[known.places.at[at]] - known.output[at];
        squares += error * error;
    }
    return squares <= known.tolerance * known.tolerance * (double)known.places.count;
}

// Gives whether these kernels serve. If they do not, and the call has not failed, others may.
static bool try_kernels(Model *model, Reader *reader, const Kernels *kernels, Bytes program,
                        KnownAnswers answers) {
    const Archive *archive = reader->archive;
    Encoder *encoder = &model->encoder;
    Loading loading = {encoder, archive, new_pool(archive->call), {.pool = &loading.scratch}};
    Host host = {host_allocate, host_read, host_hold, &loading};
    size_t culprit;
    Status status = edgebert_engine_load(&host, kernels, program.at, program.size,
                                         (size_t)archive->weights.size, &encoder->engine, &culprit);
    free_pool(&loading.scratch);
    if (status == TOO_WIDE) {
        fail(archive->call, EDGEBERT_FILE_ERROR,
             "A matrix of the model has over 65,536 inputs, which this library cannot run.");
    }
    if (status == SATURATES || !require(reader, status == DONE)) return false;
    encoder->width = edgebert_engine_width(encoder->engine);
    encoder->per_text = edgebert_engine_per_text(encoder->engine);
    for (size_t at = 0; at < answers.count; at++) {
        if (!gives(model, reader, answers.at[at])) return false;
    }
    return !failed(archive->call);
}

static const Kernels *kernels_here(const System *system, const char *name) {
    if (is_named(name, "sdot") && !system->has_sdot()) return NULL;
    if (is_named(name, "i8mm") && !system->has_i8mm()) return NULL;
    return edgebert_engine_kernels(name);
}

void load_encoder(Model *model, Reader *reader) {
#ifdef __wasm__
    static const char *const sets[] = {"relaxed_simd", "simd128"};
#else
    static const char *const sets[] = INSTRUCTION_SETS;
#endif
    Call *call = reader->archive->call;
    SCRATCH(scratch, call);
    Bytes program = read_blob(reader, 1);
    model->encoder.hidden_size = read_number(reader, 1, SIZE_MAX);
    KnownAnswers answers = read_known_answers(&scratch, reader);
    if (reader->archive->weights.size > SIZE_MAX) fail_for_memory(call);
    uint64_t allowance = call->allowance;
    for (size_t at = 0; at < COUNT(sets) && !failed(call); at++) {
        const Kernels *kernels = kernels_here(call->system, sets[at]);
        model->info.kernels = sets[at];
        if (kernels && try_kernels(model, reader, kernels, program, answers)) return;
        free_encoder(&model->encoder, call->system);
        call->allowance = allowance;
    }
    fail(call, EDGEBERT_DEVICE_ERROR,
         "%s fails its self-test: it does not give its known answers on this processor, so its "
         "results would be wrong. Convert it again, or upgrade the library.",
         reader->archive->source->name);
}
