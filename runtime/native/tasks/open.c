// Open a model file, whose tables edgebert_runtime/tables/model.py wrote.
#include "model.h"

// A model gets this much memory, and so many times its file's size. Small ones need it for padding.
enum { BASE_ALLOWANCE = 256 << 20, ALLOWANCE_PER_BYTE = 4 };

static const char *const TASK_NAMES[] = {"classification", "tagging", "embedding"};

static bool read_task(Model *model, Reader *reader) {
    const Archive *archive = reader->archive;
    if (read_number(reader, 1, SIZE_MAX) > TABLES_VERSION) {
        return fail(archive->call, EDGEBERT_FILE_ERROR,
                    "%s was written by a newer edgebert than this library, which is of " RELEASE
                    ". Upgrade the library.",
                    archive->source->name);
    }
    const char *task = read_string(reader);
    model->description = read_string(reader);
    for (size_t at = 0; at < COUNT(TASK_NAMES); at++) {
        if (!is_named(task, TASK_NAMES[at])) continue;
        model->task = (TaskName)at;
        model->info.task = TASK_NAMES[at];
        return !failed(archive->call);
    }
    return fail(archive->call, EDGEBERT_FILE_ERROR,
                "%s holds %s (%s), which only edgebert's Python package runs. This library "
                "classifies, reranks, tags, redacts and embeds.",
                archive->source->name, model->description, task);
}

static void load_model(Model *model, Reader *reader) {
    const Archive *archive = reader->archive;
    require(reader, read_number(reader, 0, UINT32_MAX) == archive->weights.crc);
    require(reader, read_number(reader, 0, UINT32_MAX) == archive->tokenizer.crc);
    model->info.json = read_string(reader);
    {
        SCRATCH(scratch, archive->call);
        Bytes stored = read_member(archive, &scratch, archive->tokenizer);
        load_tokenizer(&model->tokenizer, &model->pool, reader, stored);
    }
    load_encoder(model, reader);
    load_head(model, reader);
}

// The weights are checked on a second thread, if one comes, while the first loads them.
typedef struct {
    Model *model;
    Reader *reader;
    uint8_t *buffer;
    bool is_claimed, is_intact;
} Opening;

static void load_and_check(void *context, size_t thread) {
    Opening *opening = context;
    if (thread == 0) load_model(opening->model, opening->reader);
    if (!__atomic_exchange_n(&opening->is_claimed, true, __ATOMIC_RELAXED)) {
        opening->is_intact = are_weights_intact(opening->reader->archive, opening->buffer);
    }
}

static bool start_team(Model *model, size_t threads) {
    const System *system = model->pool.system;
    Encoder *encoder = &model->encoder;
    Cores cores = system->count_cores();
    // More threads than processors would only wait for each other.
    encoder->threads =
        lesser(threads ? threads : cores.allowed, lesser(cores.present, MOST_HELPERS + 1));
    encoder->sharing = threads ? encoder->threads : lesser(encoder->threads, cores.fast);
    encoder->shared = NEW(&model->pool, struct Shared, 1);
    if (!encoder->shared) return false;
    encoder->shared->team.system = system;
    encoder->shared->team.monitor = system->new_monitor();
    return encoder->shared->team.monitor || fail_for_memory(model->pool.call);
}

static void open_model(Model *model, Call *call, const Source *source, size_t threads) {
    SCRATCH(scratch, call);
    Archive *archive = NEW(&scratch, Archive, 1);
    if (!archive || !open_archive(archive, call, source)) return;
    Reader reader = {archive, read_member(archive, &model->pool, archive->tables)};
    Opening opening = {model, &reader, .buffer = take(&scratch, CHECKED_AT_ONCE, 1)};
    if (!read_task(model, &reader) || !start_team(model, threads)) return;
    share(&model->encoder.shared->team, lesser(model->encoder.threads, 2), load_and_check,
          &opening);
    if (opening.is_intact) return;
    call->status = EDGEBERT_OK; // whatever else went wrong, this is its cause
    fail_as_damaged(archive, "a checksum does not match");
}

edgebert_status edgebert_open_source(const Source *source, size_t threads, edgebert_model **opened,
                                     edgebert_error *error) {
    Call call = start_call(&edgebert_system, error);
    if (!opened) {
        fail(&call, EDGEBERT_INPUT_ERROR, "Give the address of a pointer for the model.");
        return call.status;
    }
    call.allowance = BASE_ALLOWANCE + ALLOWANCE_PER_BYTE * source->size;
    Pool pool = new_pool(&call);
    Model *model = NEW(&pool, Model, 1);
    if (model) {
        model->pool = pool;
        open_model(model, &call, source, threads);
        model->pool.call = NULL;
    }
    if (failed(&call)) edgebert_close(model);
    *opened = failed(&call) ? NULL : model;
    return call.status;
}

edgebert_status edgebert_open_memory(const void *bytes, size_t size, size_t threads,
                                     edgebert_model **model, edgebert_error *error) {
    Source source = {UNNAMED, bytes ? NULL : "its bytes are null", size, bytes, NULL, NULL};
    return edgebert_open_source(&source, threads, model, error);
}

const edgebert_info *edgebert_describe(const edgebert_model *model) {
    return model ? &model->info : NULL;
}

void edgebert_close(edgebert_model *model) {
    if (!model) return;
    if (model->encoder.shared) close_team(&model->encoder.shared->team);
    free_encoder(&model->encoder, model->pool.system);
    free_pool(&model->pool);
}

const char *edgebert_version(void) { return RELEASE; }
