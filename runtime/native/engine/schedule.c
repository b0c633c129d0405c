// Share a job among the threads that turn up.
//
// A job is a series of stages, each cut into chunks. A thread takes chunks from its own share and
// then from the others', so none waits for a thread that has yet to start. No chunk's arithmetic
// depends on how the stage was cut.
#include "kernels.h"

enum {
    // A block's activations stay in the second-level cache while the weights stream past.
    BLOCK_ROWS = 96,
    // With fewer rows each, reading the weights takes longest, so threads divide those instead.
    ROWS_PER_THREAD = 40,
    // Steps that follow each other row by row take this many, which stay in the first-level cache.
    ROWS_AT_ONCE = 2,
    // Heads and columns that do not divide among the threads are cut by rows too, down to so many.
    QUERIES_PER_PART = 32, // each part quantizes all the keys and values again
    ROWS_PER_PART = 5,
    SPINS_PER_SECOND = 10000, // a thread that must wait spins for 0.1 ms before it sleeps
};

typedef enum { BY_BLOCK, BY_COLUMNS, BY_ROWS, BY_HEAD } Cut;

typedef struct {
    const Step *first, *past;
    Cut cut;
    size_t rows, chunks;
    size_t parts; // the chunks that share a head or some columns
} Stage;

static size_t tokens_of(const Job *job) { return job->indices[job->texts]; }

static size_t block_capacity(const Job *job) { return lesser(tokens_of(job), BLOCK_ROWS); }

static const Step *end_of(const Job *job) { return job->engine->steps + job->engine->count; }

// The workspace holds the shared buffers, the local ones, and each thread's scratch.
static uint64_t locals_start(const Job *job) { return job->engine->shared_stride * tokens_of(job); }

static uint64_t scratch_start(const Job *job, size_t thread) {
    uint64_t locals = job->engine->local_stride * block_capacity(job) * job->threads;
    return locals_start(job) + locals + thread * job->scratch_bytes;
}

uint64_t workspace_bytes(const Job *job) { return scratch_start(job, job->threads); }

// `slot` is where row `first` lies in a local buffer.
static Rows place(const Job *job, Buffer buffer, size_t first, size_t slot) {
    if (!buffer.local) {
        return (Rows){job->workspace + buffer.offset * tokens_of(job), buffer.stride, 0};
    }
    uint64_t start = locals_start(job) + buffer.offset * block_capacity(job) * job->threads;
    return (Rows){job->workspace + start + slot * buffer.stride, buffer.stride, first};
}

static inline Block block_for(const Job *job, const Step *step, size_t first, size_t past,
                              size_t slot) {
    return (Block){place(job, step->in, first, slot), place(job, step->out, first, slot),
                   place(job, step->addend, first, slot), first, past};
}

// Past the steps from `step` on that work row by row.
static const Step *past_row_steps(const Step *step, const Step *end) {
    do step++;
    while (step < end && step->operation < MATMUL && !step->starts_chain);
    return step;
}

// The fewest parts, up to `most`, to cut each of `whole` things into so that threads share evenly.
static size_t parts_for(size_t whole, size_t threads, size_t most) {
    size_t parts = 1;
    while (whole < 4 * threads && whole * parts % threads && parts < most) parts++;
    return parts;
}

static Stage stage_at(const Job *job, const Step *step) {
    size_t rows = step->per_text ? job->texts : tokens_of(job), threads = job->threads;
    const Step *past = step + 1;
    if (step->operation == ATTENTION) {
        size_t heads = job->texts * step->count;
        size_t parts = parts_for(heads, threads, rows / job->texts / QUERIES_PER_PART);
        return (Stage){step, past, BY_HEAD, rows, heads * parts, parts};
    }
    if (threads == 1 || rows >= threads * ROWS_PER_THREAD) {
        while (past < end_of(job) && !past->starts_chain) past++;
        size_t blocks = round_up((rows + BLOCK_ROWS - 1) / BLOCK_ROWS, threads);
        return (Stage){step, past, BY_BLOCK, rows, blocks, 1};
    }
    if (step->operation == MATMUL) {
        size_t groups = (step->outputs + PADDING - 1) / PADDING;
        size_t parts = parts_for(groups, threads, rows / ROWS_PER_PART);
        return (Stage){step, past, BY_COLUMNS, rows, groups * parts, parts};
    }
    return (Stage){step, past_row_steps(step, end_of(job)), BY_ROWS, rows, lesser(rows, threads),
                   1};
}

static size_t share_start(size_t total, size_t share, size_t shares) {
    return (size_t)((uint64_t)total * share / shares);
}

static const char *columns_at(const Step *step, size_t chunk) {
    return (const char *)step->weights + chunk * PADDING * column_bytes(step->kind, step->inputs);
}

// The weights that one of `shares` threads starts on in the matmul after `step`.
static const char *next_weights(const Job *job, const Step *step, size_t share, size_t shares) {
    for (const Step *next = step + 1; next < end_of(job); next++) {
        if (next->operation != MATMUL) continue;
        size_t chunks = (next->outputs + PADDING - 1) / PADDING;
        return columns_at(next, share_start(chunks, share, shares));
    }
    return step->weights;
}

static void run_row_steps(Job *job, const Step *steps, const Step *end, size_t first, size_t past,
                          size_t slot) {
    for (size_t row = first; row < past; row += ROWS_AT_ONCE) {
        for (const Step *step = steps; step < end; step++) {
            size_t last = lesser(row + ROWS_AT_ONCE, past);
            Block block = block_for(job, step, row, last, slot + row - first);
            job->engine->kernels->each_row(job, step, &block);
        }
    }
}

static void run_chain(Job *job, const Stage *stage, size_t first, size_t past, size_t slot) {
    for (const Step *step = stage->first, *next; step < stage->past; step = next) {
        if (step->operation == MATMUL) {
            Block block = block_for(job, step, first, past, slot);
            job->engine->kernels->matmul(step, &block, 0, step->outputs,
                                         next_weights(job, step, 0, 1));
            next = step + 1;
        } else {
            next = past_row_steps(step, stage->past);
            run_row_steps(job, step, next, first, past, slot);
        }
    }
}

static void run_chunk(Job *job, const Stage *stage, size_t chunk, size_t thread) {
    const Kernels *kernels = job->engine->kernels;
    const Step *step = stage->first;
    size_t whole = chunk / stage->parts, part = chunk % stage->parts;
    if (stage->cut == BY_HEAD) {
        HeadPart head = {whole / step->count, whole % step->count, part, stage->parts};
        Block block = block_for(job, step, job->indices[head.text], job->indices[head.text + 1], 0);
        kernels->attention(step, &block, head, job->workspace + scratch_start(job, thread));
    } else if (stage->cut == BY_COLUMNS) {
        size_t first = share_start(stage->rows, part, stage->parts);
        size_t past = share_start(stage->rows, part + 1, stage->parts);
        Block block = block_for(job, step, first, past, first);
        bool last = chunk + 1 == share_start(stage->chunks, thread + 1, job->threads);
        const char *next = last ? next_weights(job, step, thread, job->threads)
                                : columns_at(step, (chunk + 1) / stage->parts);
        kernels->matmul(step, &block, whole * PADDING, (whole + 1) * PADDING, next);
    } else {
        size_t first = share_start(stage->rows, chunk, stage->chunks);
        size_t past = share_start(stage->rows, chunk + 1, stage->chunks);
        if (stage->cut == BY_ROWS) {
            run_row_steps(job, step, stage->past, first, past, first);
        } else {
            run_chain(job, stage, first, past, thread * block_capacity(job));
        }
    }
}

// Chunks are numbered through the whole job, so a share's count of claimed ones only ever rises.
static bool claim(uint64_t *claimed, uint64_t first, uint64_t past, uint64_t *chunk) {
    uint64_t seen = __atomic_load_n(claimed, __ATOMIC_RELAXED);
    do {
        *chunk = seen < first ? first : seen;
        if (*chunk >= past) return false;
    } while (!__atomic_compare_exchange_n(claimed, &seen, *chunk + 1, true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
    return true;
}

static void work_on(Job *job, const Stage *stage, uint64_t start, size_t thread) {
    uint64_t done = 0, chunk;
    for (size_t turn = 0; turn < job->threads; turn++) {
        size_t share = (thread + turn) % job->threads;
        uint64_t first = start + share_start(stage->chunks, share, job->threads);
        uint64_t past = start + share_start(stage->chunks, share + 1, job->threads);
        for (; claim(job->claimed[share], first, past, &chunk); done++) {
            run_chunk(job, stage, chunk - start, thread);
        }
    }
    if (done) __atomic_fetch_add(job->finished, done, __ATOMIC_RELEASE);
}

static bool has_finished(const Job *job, uint64_t chunks) {
    return __atomic_load_n(job->finished, __ATOMIC_ACQUIRE) >= chunks;
}

// A pause takes from 10 to 140 cycles, by the processor, so the spin is measured on a clock.
#if defined __x86_64__
static uint64_t pause_and_tell_time(void) {
    __asm__ volatile("pause");
    return __builtin_ia32_rdtsc();
}

// That counter runs at about the processor's base frequency.
static uint64_t ticks_per_second(void) { return 2500000000; }
#elif defined __aarch64__
static uint64_t pause_and_tell_time(void) {
    uint64_t ticks;
    __asm__ volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

static uint64_t ticks_per_second(void) {
    uint64_t rate;
    __asm__("mrs %0, cntfrq_el0" : "=r"(rate));
    return rate;
}
#else // with no clock, a thread sleeps at once
static uint64_t pause_and_tell_time(void) { return 0; }
static uint64_t ticks_per_second(void) { return 0; }
#endif

static bool wait_briefly(const Job *job, uint64_t chunks) {
    if (has_finished(job, chunks)) return true;
    uint64_t start = pause_and_tell_time(), limit = ticks_per_second() / SPINS_PER_SECOND;
    while (pause_and_tell_time() - start < limit) {
        if (has_finished(job, chunks)) return true;
    }
    return false;
}

static bool is_stopped(Job *job, size_t thread) {
    if (thread == 0 && job->should_stop && job->should_stop(job->watcher)) {
        __atomic_store_n(&job->stopped, 1, __ATOMIC_RELAXED);
    }
    return __atomic_load_n(&job->stopped, __ATOMIC_RELAXED);
}

Status edgebert_engine_run(Job *job, size_t thread) {
    if (thread >= job->threads) return DONE; // the job has no room for it
    uint64_t start = 0;
    for (const Step *step = job->engine->steps; step < end_of(job);) {
        Stage stage = stage_at(job, step);
        if (!has_finished(job, start + stage.chunks)) {
            if (is_stopped(job, thread)) return STOPPED;
            work_on(job, &stage, start, thread);
        }
        start += stage.chunks;
        step = stage.past;
        if (!wait_briefly(job, start)) return WAITING;
    }
    return __atomic_load_n(&job->not_finite, __ATOMIC_RELAXED) ? NOT_FINITE : DONE;
}
