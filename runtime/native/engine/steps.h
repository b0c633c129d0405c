// A program once it is loaded, and one run of it. Every size and index in here has been checked.
#pragma once

#include "engine.h"
#include "program.h"

#include <stdbool.h>

enum {
    LINE = 64,    // bytes in a cache line; buffers and packed weights start on one
    PADDING = 64, // rows, vectors and both sides of a matrix are padded with zeros to a multiple
    MOST_THREADS = 32,
    MOST_STEPS = 1 << 12,
    MOST_WIDTH = 1 << 20,
    MOST_INPUTS = 1 << 16, // of a matrix. So many products of int8 fit an int32
    MOST_TOKENS = 1 << 24, // in one job
};
// Those limits keep sizes within 64 bits. WebAssembly's size_t has 32, so a product that could
// outgrow it is a uint64_t until memory of that size has been given.

// Rows in the workspace. A local buffer lasts for one chain, and holds only the rows in hand.
typedef struct {
    size_t offset; // bytes that one row takes in all earlier buffers, local or shared as this is
    size_t stride; // 0 if there is no such buffer
    bool local;
} Buffer;

// Relative positions. A key that is `n` tokens after its query is at index `reach + n`.
typedef struct {
    size_t reach, count;
    const float *bias;          // [heads, 2 * reach + 1]
    const int32_t *rows;        // [2 * reach + 1], falling, each below `count`
    const char *keys, *queries; // `count` rows for each head, as `pack_positions` wrote them
} Positions;

typedef struct Folded Folded;

// A chain is a run of steps that a block of rows can pass through without the other rows.
typedef struct {
    Operation operation;
    Kind kind;
    Activation activation;
    bool starts_chain;
    bool per_text; // it gives one row for each text, not for each token
    bool gates;    // MATMUL multiplies by `addend`, and does not add it
    size_t inputs, outputs;
    size_t bits;               // of a LOOKUP's table, if it is packed
    size_t window;             // ATTENTION reads so many tokens on each side, or with 0 all
    size_t count;              // ATTENTION's heads, the NEIGHBOURS read, or a LOOKUP's Indices
    Buffer in, out, addend;    // LOOKUP and MATMUL add `addend` to their result
    const void *weights;       // LOOKUP's table, MATMUL's packed matrix, or ATTENTION's Positions
    const float *scale, *bias; // for each column; LOOKUP's `scale` is for each row of its table
    const float *rotations;    // ATTENTION's, if any: [positions, cosines then sines]
    const Folded *folded;      // an ATTENTION that was a FOLDED_ATTENTION. `addend` is its query
    float epsilon;
} Step;

struct Folded {
    Step quantize, values;
    const int8_t *keys; // a padded row for each of the matrix's columns
    const float *key_scale;
};

struct Engine {
    const Kernels *kernels;
    Step *steps;
    size_t count;
    uint64_t shared_stride, local_stride; // the sums of the buffers' strides
    size_t longest, first_position, unplaced_id;
    size_t table_rows[INDEX_LISTS]; // of the shortest table that each list is looked up in
};

struct Job {
    const Engine *engine;
    size_t threads, texts;
    float *output;
    char *workspace;
    uint64_t scratch_bytes; // for each thread
    size_t not_finite, stopped;
    int (*should_stop)(void *context); // or null
    void *watcher;
    // Threads write these, so each has a cache line or two to itself.
    char gap[LINE];
    uint64_t finished[LINE / 4];
    uint64_t claimed[MOST_THREADS][LINE / 4];
    uint32_t indices[]; // each text's start and the last one's end, then each list of Indices
};

// In schedule.c, which lays the workspace out.
INTERNAL uint64_t workspace_bytes(const Job *job);
