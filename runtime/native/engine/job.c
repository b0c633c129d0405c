// Check a caller's token ids, and make a job of them.
#include "kernels.h"

static const Step *output_step(const Engine *engine) { return &engine->steps[engine->count - 1]; }

size_t edgebert_engine_width(const Engine *engine) { return output_step(engine)->outputs; }

int edgebert_engine_per_text(const Engine *engine) { return output_step(engine)->per_text; }

static bool is_within_limits(size_t texts, size_t tokens) {
    return 0 < texts && texts <= tokens && tokens <= MOST_TOKENS;
}

size_t edgebert_engine_job_bytes(size_t texts, size_t tokens) {
    size_t indices = is_within_limits(texts, tokens) ? texts + 1 + INDEX_LISTS * tokens : 0;
    return sizeof(Job) + indices * sizeof(uint32_t);
}

// Gives the longest text's length, or 0 if the lengths are not allowed or do not add up.
static size_t copy_starts(Job *job, const uint32_t *lengths, size_t tokens) {
    size_t start = 0, longest = 0;
    job->indices[0] = 0;
    for (size_t text = 0; text < job->texts; text++) {
        size_t length = lengths[text];
        if (!length || length > job->engine->longest) return 0;
        start += length;
        job->indices[text + 1] = (uint32_t)start;
        if (length > longest) longest = length;
    }
    return start == tokens ? longest : 0;
}

static uint32_t *list_of(Job *job, Indices list) {
    return job->indices + job->texts + 1 + (size_t)list * job->indices[job->texts];
}

static bool copy_ids(Job *job, Indices list, const uint32_t *ids) {
    uint32_t *to = list_of(job, list);
    for (size_t token = 0; token < job->indices[job->texts]; token++) {
        to[token] = ids[token];
        if (to[token] >= job->engine->table_rows[list]) return false;
    }
    return true;
}

// RoBERTa's padding token takes row 0, and the others are counted without it.
static void count_positions(Job *job) {
    const uint32_t *ids = list_of(job, WORD_IDS);
    uint32_t *positions = list_of(job, POSITION_IDS);
    for (size_t text = 0; text < job->texts; text++) {
        uint32_t next = (uint32_t)job->engine->first_position;
        for (size_t token = job->indices[text]; token < job->indices[text + 1]; token++) {
            positions[token] = ids[token] == job->engine->unplaced_id ? 0 : next++;
        }
    }
}

static uint64_t scratch_bytes(const Engine *engine, size_t longest) {
    uint64_t most = 0;
    for (const Step *step = engine->steps; step < engine->steps + engine->count; step++) {
        if (step->operation != ATTENTION) continue;
        uint64_t bytes = engine->kernels->attention_bytes(step, longest);
        if (bytes > most) most = bytes;
    }
    return most;
}

size_t edgebert_engine_prepare(Job *job, const Engine *engine, size_t threads, size_t texts,
                               size_t tokens, const uint32_t *lengths, const uint32_t *ids,
                               const uint32_t *type_ids) {
    if (!threads || !is_within_limits(texts, tokens)) return 0;
    job->engine = engine;
    job->threads = lesser(threads, MOST_THREADS);
    job->texts = texts;
    job->should_stop = NULL;
    size_t longest = copy_starts(job, lengths, tokens);
    if (!longest || !copy_ids(job, WORD_IDS, ids) || !copy_ids(job, TYPE_IDS, type_ids)) return 0;
    count_positions(job);
    job->scratch_bytes = scratch_bytes(engine, longest);
    uint64_t bytes = workspace_bytes(job);
    return bytes < SIZE_MAX ? (size_t)bytes : SIZE_MAX;
}

void edgebert_engine_watch(Job *job, int (*should_stop)(void *context), void *context) {
    job->should_stop = should_stop;
    job->watcher = context;
}

void edgebert_engine_start(Job *job, void *workspace, float *output) {
    job->workspace = workspace;
    job->output = output;
    job->not_finite = job->stopped = 0;
    job->finished[0] = 0;
    for (size_t thread = 0; thread < job->threads; thread++) job->claimed[thread][0] = 0;
}
