// Run a batch of rows on the engine, as jobs that threads share out: engines/native/engine.py.
#include "model.h"

// No real model needs this much workspace for each token, so memory stays linear with any file.
enum { MOST_BYTES_PER_TOKEN = 1 << 20, TOKENS_FOR_FREE = 256 };

typedef struct {
    char *memory;
    size_t size;
} Region;

// Each running job has its own, which a later one uses again.
typedef struct Workspace {
    struct Workspace *next;
    Region job, work;
} Workspace;

typedef struct {
    Call *call;
    const Batch *batch;
    bool pools;
    uint32_t *lengths;
    Places jobs; // of rows
    // Threads change these.
    size_t next_job, jobs_apart;
    edgebert_status status;
} Run;

typedef struct {
    Run *run;
    Job *job;
    bool is_callers; // whether thread 0 of this job is the one that made the call
    Status status;
} Running;

Batch new_batch(Pool *pool, const Model *model) {
    return (Batch){model, pool, .rows.pool = pool, .ids.pool = pool, .type_ids.pool = pool};
}

static void stop_run(Run *run, edgebert_status status) {
    edgebert_status ok = EDGEBERT_OK;
    __atomic_compare_exchange_n(&run->status, &ok, status, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

static bool has_stopped(const Run *run) {
    return __atomic_load_n(&run->status, __ATOMIC_RELAXED) != EDGEBERT_OK;
}

static int should_stop(void *context) {
    const Running *running = context;
    if (running->is_callers && !goes_on(running->run->call)) {
        stop_run(running->run, EDGEBERT_CANCELLED);
    }
    return has_stopped(running->run);
}

static void work_on_job(void *context, size_t thread) {
    Running *running = context;
    Status status;
    while ((status = edgebert_engine_run(running->job, thread)) == WAITING) {
        running->run->call->system->nap(); // lets a paused thread have this core
    }
    if (thread == 0) running->status = status;
}

static bool fit_region(Region *region, size_t size, const System *system) {
    if (size <= region->size) return true;
    if (region->memory) system->unmap(region->memory, region->size);
    size += lesser(size / 2, SIZE_MAX - size); // the next job may be a little longer
    region->memory = system->map(size);
    region->size = region->memory ? size : 0;
    return region->memory;
}

static size_t useful_threads(const Encoder *encoder, size_t tokens) {
    size_t useful = greater(encoder->hidden_size / WIDTH_PER_THREAD, tokens / TOKENS_PER_THREAD);
    return lesser(encoder->sharing, greater(useful, 1));
}

static edgebert_status run_job(Running running, Workspace *space, Place job, bool is_shared) {
    const Run *run = running.run;
    const Batch *batch = run->batch;
    const Encoder *encoder = &batch->model->encoder;
    const System *system = run->call->system;
    const Row *rows = batch->rows.at + job.start;
    size_t count = job.end - job.start, first = rows->start;
    size_t tokens = rows[count - 1].start + rows[count - 1].count - first;
    size_t threads = is_shared ? useful_threads(encoder, tokens) : 1;
    if (!tokens) return EDGEBERT_FILE_ERROR;
    if (!fit_region(&space->job, edgebert_engine_job_bytes(count, tokens), system)) {
        return EDGEBERT_NO_MEMORY;
    }
    running.job = (Job *)space->job.memory;
    size_t work = edgebert_engine_prepare(running.job, encoder->engine, threads, count, tokens,
                                          run->lengths + job.start, batch->ids.at + first,
                                          batch->type_ids.at + first);
    uint64_t bytes = work + (run->pools ? (uint64_t)tokens * encoder->width * sizeof(float) : 0);
    if (!work || bytes / MOST_BYTES_PER_TOKEN > (uint64_t)threads * (tokens + TOKENS_FOR_FREE)) {
        return EDGEBERT_FILE_ERROR;
    }
    if (bytes > SIZE_MAX || !fit_region(&space->work, (size_t)bytes, system)) {
        return EDGEBERT_NO_MEMORY;
    }
    float *output = run->pools ? (float *)(space->work.memory + work) : rows->output;
    edgebert_engine_watch(running.job, should_stop, &running);
    edgebert_engine_start(running.job, space->work.memory, output);
    share(&encoder->shared->team, threads, work_on_job, &running);
    if (running.status != DONE) {
        return running.status == STOPPED ? EDGEBERT_CANCELLED : EDGEBERT_DEVICE_ERROR;
    }
    for (size_t at = 0; run->pools && at < count; at++) {
        pool_states(batch->model, &rows[at], output + (rows[at].start - first) * encoder->width);
    }
    return EDGEBERT_OK;
}

static void run_jobs(Run *run, size_t past, bool is_callers, bool is_shared) {
    struct Shared *shared = run->batch->model->encoder.shared;
    const System *system = run->call->system;
    system->lock(shared->team.monitor);
    Workspace *space = shared->spare;
    if (space) shared->spare = space->next;
    system->unlock(shared->team.monitor);
    if (!space) space = system->allocate(sizeof *space);
    if (!space) {
        stop_run(run, EDGEBERT_NO_MEMORY);
        return;
    }
    while (!has_stopped(run)) {
        size_t job = __atomic_fetch_add(&run->next_job, 1, __ATOMIC_RELAXED);
        if (job >= past) break;
        Running running = {.run = run, .is_callers = is_callers};
        edgebert_status status = run_job(running, space, run->jobs.at[job], is_shared);
        if (status != EDGEBERT_OK) stop_run(run, status);
    }
    system->lock(shared->team.monitor);
    space->next = shared->spare;
    shared->spare = space;
    system->unlock(shared->team.monitor);
}

static void run_jobs_apart(void *context, size_t thread) {
    Run *run = context;
    run_jobs(run, run->jobs_apart, thread == 0, false);
}

void free_workspaces(Encoder *encoder, const System *system) {
    while (encoder->shared && encoder->shared->spare) {
        Workspace *space = encoder->shared->spare;
        encoder->shared->spare = space->next;
        if (space->job.memory) system->unmap(space->job.memory, space->job.size);
        if (space->work.memory) system->unmap(space->work.memory, space->work.size);
        system->release(space);
    }
}

// Cut the rows into jobs, and give each its place in one output.
static bool plan_jobs(Run *run, Batch *batch, Pool *scratch) {
    const Encoder *encoder = &batch->model->encoder;
    bool is_by_row = run->pools || encoder->per_text;
    size_t count = batch->rows.count, width = encoder->width;
    float *output = take(batch->pool, is_by_row ? count : batch->ids.count, width * sizeof(float));
    run->lengths = NEW(scratch, uint32_t, count);
    run->jobs.pool = scratch;
    for (size_t at = 0, tokens = 0; at < count && !failed(run->call); at++) {
        Row *row = &batch->rows.at[at];
        row->output = output + (is_by_row ? at : row->start) * width;
        run->lengths[at] = (uint32_t)row->count;
        if (at && tokens + row->count <= TOKENS_PER_JOB) {
            LAST(&run->jobs).end++, tokens += row->count;
        } else {
            PUSH(&run->jobs, {at, at + 1});
            tokens = row->count;
        }
    }
    return count && !failed(run->call);
}

void run_batch(Batch *batch, bool pools) {
    const Encoder *encoder = &batch->model->encoder;
    Call *call = batch->pool->call;
    SCRATCH(scratch, call);
    Run run = {.call = call, .batch = batch, .pools = pools};
    if (!plan_jobs(&run, batch, &scratch)) return;
    // A job on each core needs no hand-overs, but the last few would leave cores idle.
    if (encoder->threads > 1 && run.jobs.count > 2 * encoder->threads) {
        run.jobs_apart = run.jobs.count - encoder->threads;
        share(&encoder->shared->team, encoder->threads, run_jobs_apart, &run);
        run.next_job = run.jobs_apart;
    }
    run_jobs(&run, run.jobs.count, true, true);
    if (run.status == EDGEBERT_NO_MEMORY) fail_for_memory(call);
    if (run.status == EDGEBERT_FILE_ERROR) {
        fail(call, run.status, "The model's tokenizer does not fit its encoder. Convert it again.");
    }
    if (run.status == EDGEBERT_DEVICE_ERROR) {
        fail(call, run.status, "The model gave NaN or infinity. Convert it again.");
    }
}
