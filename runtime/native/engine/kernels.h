// What each instruction set offers to the loader and the scheduler.
#pragma once

#include "steps.h"

// A buffer, placed: row `first` is at `base`.
typedef struct {
    char *base;
    size_t stride, first;
} Rows;

// A step's buffers, and the rows to work out.
typedef struct {
    Rows in, out, addend;
    size_t first, past;
} Block;

// A square of PADDING rows and columns from a matrix, whose earlier rows are packed already.
typedef struct {
    Kind kind;
    size_t inputs, outputs; // the matrix's rows and columns, padded
    size_t row, column;     // where the square starts
    const void *values;     // int8 for that kind, and otherwise floats
    size_t stride;          // values from one row to the next
    const float *scale, *bias;
    char *packed; // the whole matrix
} Part;

// One head of one text, and one of `parts` shares of its queries. A `per_text` step writes row
// `text`.
typedef struct {
    size_t text, head, part, parts;
} HeadPart;

// Groups `first` to `past` of a packed row, as int8.
typedef void Widen(const uint8_t *row, size_t bits, size_t columns, size_t first, size_t past,
                   int8_t *to);

struct Kernels {
    uint64_t (*packed_bytes)(Kind kind, size_t inputs, size_t outputs);
    // Fails if these kernels would overflow on the part's values.
    bool (*pack)(const Part *part);
    void (*each_row)(Job *job, const Step *step, const Block *block);
    // Columns `first` to `past`. `next` is what this thread will read after their weights.
    void (*matmul)(const Step *step, const Block *block, size_t first, size_t past,
                   const char *next);
    // The block's rows are one text's tokens.
    void (*attention)(const Step *step, const Block *block, HeadPart part, char *scratch);
    uint64_t (*attention_bytes)(const Step *step, size_t tokens);
    // Quantize `count` rows of relative positions, with a line to spare after them, for a step.
    // With `packed` null, it only gives the bytes that they take.
    uint64_t (*pack_positions)(const Step *step, const float *table, size_t count, char *packed);
    Widen *widen;
    Kind precise_kind; // the quicker way to give int8 weights an input of 16 bits
};

extern const Kernels edgebert_avx512vnni_kernels, edgebert_avx512_kernels, edgebert_avxvnni_kernels,
    edgebert_avx2_kernels;
extern const Kernels edgebert_i8mm_kernels, edgebert_sdot_kernels, edgebert_neon_kernels,
    edgebert_portable_kernels;
extern const Kernels edgebert_relaxed_simd_kernels, edgebert_simd128_kernels;

// What attention multiplies in, unless the model is in float. ARM multiplies floats faster than
// int16.
#ifdef __aarch64__
#define ATTENTION_KIND FLOAT32
#else
#define ATTENTION_KIND INT16
#endif

enum { GROUP = 64 }; // weights of under eight bits that share a scale

static inline size_t groups_in(size_t columns) { return (columns + GROUP - 1) / GROUP; }

static inline size_t packed_row_bytes(size_t bits, size_t columns) {
    return groups_in(columns) * (1 + bits * GROUP / 8);
}

// These write whole groups.
Widen edgebert_widen, edgebert_widen_avx2;
void edgebert_look_up_packed(const Step *step, size_t index, float scale, float *out);

// A packed column ends in its scale, its bias and the sum of its weights.
enum { COLUMN_FLOATS = 3 };

static inline size_t round_up(size_t size, size_t multiple) {
    return (size + multiple - 1) / multiple * multiple;
}

static inline size_t lesser(size_t a, size_t b) { return a < b ? a : b; }

static inline bool reads_other_rows(const Step *step) {
    return step->operation == FIRST_TOKEN || step->operation == MEAN_TOKEN ||
           step->operation == NEIGHBOURS || step->operation == ATTENTION;
}

static inline float from_half(uint32_t half) {
    union {
        uint32_t bits;
        float value;
    } x = {((half & 0x7fff) << 13) + ((127 - 15) << 23)};
    if ((half & 0x7c00) == 0x7c00) x.bits |= 0x7f800000;
    if ((half & 0x7c00) == 0) x.value = (float)(half & 0x3ff) * 0x1p-24F;
    x.bits |= (half & 0x8000) << 16;
    return x.value;
}

static inline void *row_at(Rows rows, size_t row) {
    return rows.base + (row - rows.first) * rows.stride;
}

// A matmul reads 32-bit words: one float, two int16 or four int8.
static inline size_t words_for(Kind kind, size_t count) {
    if (kind == FLOAT32) return count;
    return kind == INT16 ? count / 2 : count / 4;
}

static inline size_t column_bytes(Kind kind, size_t inputs) {
    return 4 * (words_for(kind, round_up(inputs, PADDING)) + COLUMN_FLOATS);
}
