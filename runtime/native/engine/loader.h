// What the parts of the loader share. load.c reads and checks the steps, weights.c copies their
// tensors into the forms that the kernels read, positions.c works out attention's tables, and
// buffers.c places the steps' rows in the workspace.
#pragma once

#include "kernels.h"

// It lies wholly inside the weights or the constants. An absent one has no rows.
typedef struct {
    Kind kind;
    size_t offset, rows, columns;
    size_t bits; // that an int8 one is stored in, or 0
} Tensor;

// The columns of a matrix that one MATMUL multiplies by.
typedef struct {
    Tensor values, scale, bias;
    size_t first, count;
    Kind kind; // that it is packed in
} Matrix;

// What only loading needs to know of a step.
typedef struct Register {
    Step *step;
    struct Register *source, *addend; // or null
    Matrix matrix;
    double theta; // of rotary positions
    size_t chain;
    size_t last_read; // the number of the last step that needs its buffer
    bool handed_on;   // a later step has its buffer
} Register;

typedef struct {
    const Host *host;
    Status status; // the first failure
    size_t culprit;
    const uint64_t *next, *end; // the words of the steps
    const char *constants;
    size_t constants_bytes, weights_bytes;
    Engine *engine;
    Register *registers;
    float *scratch; // for packing
    size_t scratch_floats;
    int8_t *widened; // the rows that were read last, if they are stored in fewer bits
    size_t widened_bytes;
    char *projection; // for projecting relative positions
    uint64_t projection_bytes;
} Loader;

// Whether all is still well. After a failure nothing more is read or allocated.
static inline bool check(Loader *loader, bool holds, Status otherwise) {
    if (!holds && loader->status == DONE) loader->status = otherwise;
    return holds && loader->status == DONE;
}

static inline size_t bytes_of(Kind kind) {
    if (kind == FLOAT32 || kind == INT32) return 4;
    return kind == FLOAT16 || kind == INT16 ? 2 : 1;
}

static inline size_t stored_row_bytes(Tensor tensor) {
    if (tensor.bits) return packed_row_bytes(tensor.bits, tensor.columns);
    return tensor.columns * bytes_of(tensor.kind);
}

INTERNAL uint64_t packed_bytes(const Loader *loader, const Matrix *matrix);

// Each of these gives null after a failure.
INTERNAL void *allocate(Loader *loader, uint64_t bytes);
INTERNAL const void *load_table(Loader *loader, Tensor table);
// They last until the next read.
INTERNAL const void *read_rows(Loader *loader, Tensor tensor, size_t first, size_t count);
// `size` floats and their padding. An absent vector is `otherwise` throughout.
INTERNAL float *load_vector(Loader *loader, Tensor vector, size_t size, float otherwise);
INTERNAL const void *pack_matrix(Loader *loader, const Matrix *matrix, char *packed);
INTERNAL const float *make_rotations(Loader *loader, double theta, size_t size);
// The columns from `first` on of an int8 matrix, each as a padded row.
INTERNAL const int8_t *load_columns(Loader *loader, Tensor matrix, size_t first, size_t count);
// Each row of a table of floats, quantized, multiplied, and packed for an ATTENTION.
INTERNAL const char *project_positions(Loader *loader, const Step *step, Tensor table,
                                       const Step *quantize, const Matrix *matrix);

// Quantizing to int8 would hide a NaN, so what is added before it is checked at load.
INTERNAL bool check_finite(Loader *loader, const float *values, size_t count);

INTERNAL size_t stride_of(const Step *step);
INTERNAL void place_buffers(Engine *engine, Register *registers);
