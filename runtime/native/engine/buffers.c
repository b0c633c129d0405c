// Cut the steps into chains, and give each one's rows their place in the workspace.
#include "loader.h"

// An odd number of cache lines to a row, so that rows do not evict each other.
size_t stride_of(const Step *step) {
    size_t width = round_up(step->outputs, PADDING);
    if (step->operation == OUTPUT) return 0;
    if (step->operation != QUANTIZE) return width * sizeof(float) | LINE;
    size_t bytes = bytes_of(step->kind);
#ifdef __wasm__
    if (bytes == 1) bytes = 2; // see WIDENS_INT8
#endif
    size_t term = (LINE + width * bytes) | LINE;
    return step->kind == INT8_TWICE ? 2 * term : term;
}

static void cut_chains(Register *registers, size_t count) {
    registers[0].step->starts_chain = true;
    for (size_t at = 1; at < count; at++) {
        Step *step = registers[at].step, *before = registers[at - 1].step;
        step->starts_chain = reads_other_rows(step) || before->operation == ATTENTION ||
                             before->per_text != step->per_text;
        registers[at].chain = registers[at - 1].chain + step->starts_chain;
    }
}

static void keep_until(Register *read, size_t step) {
    if (read && read->last_read < step) read->last_read = step;
}

static void find_last_reads(Register *registers, size_t count) {
    for (size_t at = 0; at < count; at++) {
        // Other threads may read a step's other rows for as long as its chain lasts.
        size_t until = at;
        if (reads_other_rows(registers[at].step)) {
            while (until + 1 < count && !registers[until + 1].step->starts_chain) until++;
        }
        registers[at].last_read = at;
        keep_until(registers[at].addend, at);
        keep_until(registers[at].source, until);
    }
}

// The register whose buffer came free last, as that is the likeliest to be in the cache. A buffer
// is used again only at its own stride, so that no row's work touches another's.
static Register *free_register(Register *registers, size_t at, Buffer wanted) {
    const Register *gates = registers[at].step->gates ? registers[at].addend : NULL;
    Register *best = NULL;
    for (Register *other = registers; other < registers + at; other++) {
        Buffer buffer = other->step->out;
        if (other->handed_on || buffer.stride != wanted.stride || buffer.local != wanted.local) {
            continue;
        }
        // A MATMUL may write over its gates as it reads them.
        bool is_free = other->last_read < at || (other == gates && other->last_read == at);
        if (is_free && (!best || other->last_read >= best->last_read)) best = other;
    }
    return best;
}

void place_buffers(Engine *engine, Register *registers) {
    cut_chains(registers, engine->count);
    find_last_reads(registers, engine->count);
    for (size_t at = 0; at < engine->count; at++) {
        const Register *result = &registers[at];
        Step *step = result->step;
        if (result->source) step->in = result->source->step->out;
        if (result->addend) step->addend = result->addend->step->out;
        step->out.stride = stride_of(step);
        // Attention writes whole texts, which a local buffer has no room for.
        step->out.local =
            registers[result->last_read].chain == result->chain && step->operation != ATTENTION;
        Register *freed = free_register(registers, at, step->out);
        if (freed) {
            freed->handed_on = true;
            step->out.offset = freed->step->out.offset;
        } else {
            uint64_t *total = step->out.local ? &engine->local_stride : &engine->shared_stride;
            step->out.offset = (size_t)*total;
            *total += step->out.stride;
        }
    }
}
