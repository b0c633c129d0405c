// Work out the tables that attention reads positions from. They are too large to store in a file.
#include "loader.h"
#include "maths.h"

enum { ROWS_PROJECTED = 48 };

const float *make_rotations(Loader *loader, double theta, size_t size) {
    size_t positions = loader->engine->longest, half = size / 2;
    float *table = allocate(loader, (uint64_t)positions * size * sizeof(float) + LINE);
    for (size_t k = 0; table && k < half; k++) {
        double turns = power(theta, -(double)k / (double)half) / TWO_PI;
        for (size_t position = 0; position < positions; position++) {
            Rotation rotation = rotation_by((double)position * turns);
            table[position * size + k] = (float)rotation.cos;
            table[position * size + half + k] = (float)rotation.sin;
        }
    }
    return table;
}

// Every layer's projection has the same memory, since nothing in it is needed afterwards.
static char *projection_memory(Loader *loader, uint64_t bytes) {
    if (bytes > loader->projection_bytes) {
        loader->projection = allocate(loader, bytes);
        loader->projection_bytes = bytes;
    }
    return loader->projection;
}

static void copy_floats(float *restrict to, const float *restrict from, size_t count) {
    for (size_t k = 0; k < count; k++) to[k] = from[k];
}

const char *project_positions(Loader *loader, const Step *step, Tensor table, const Step *quantize,
                              const Matrix *matrix) {
    size_t width = table.columns, count = matrix->count;
    Step matmul = {.operation = MATMUL, .kind = quantize->kind, .inputs = width, .outputs = count};
    size_t strides[] = {round_up(width, PADDING) * sizeof(float), quantize->out.stride,
                        stride_of(&matmul)};
    uint64_t bytes = ROWS_PROJECTED * ((uint64_t)strides[0] + strides[1] + strides[2]);
    uint64_t floats = ((uint64_t)table.rows * count * sizeof(float) / LINE + 2) * LINE;
    Job *job = allocate(loader, sizeof *job); // these two steps read nothing of it
    char *memory = projection_memory(loader, bytes + floats + packed_bytes(loader, matrix));
    matmul.weights = memory ? pack_matrix(loader, matrix, memory + bytes + floats) : NULL;
    if (!matmul.weights) return NULL;
    const Kernels *kernels = loader->engine->kernels;
    float *projected = (float *)(memory + bytes);
    Rows in = {memory, strides[0], 0}, quantized = {row_at(in, ROWS_PROJECTED), strides[1], 0};
    Rows out = {row_at(quantized, ROWS_PROJECTED), strides[2], 0};
    for (size_t first = 0; first < table.rows; first += ROWS_PROJECTED) {
        size_t rows = lesser(ROWS_PROJECTED, table.rows - first);
        const float *read = read_rows(loader, table, first, rows);
        if (!read || !check_finite(loader, read, rows * width)) return NULL;
        for (size_t row = 0; row < rows; row++) {
            float *floats = row_at(in, row);
            copy_floats(floats, read + row * width, width);
            for (size_t k = width; k % PADDING; k++) floats[k] = 0;
        }
        kernels->each_row(job, quantize, &(Block){.in = in, .out = quantized, .past = rows});
        kernels->matmul(&matmul, &(Block){.in = quantized, .out = out, .past = rows}, 0, count,
                        matmul.weights);
        for (size_t row = 0; row < rows; row++) {
            copy_floats(projected + (first + row) * count, row_at(out, row), count);
        }
    }
    check_finite(loader, projected, table.rows * count);
    char *packed = allocate(loader, kernels->pack_positions(step, NULL, table.rows, NULL));
    if (packed) kernels->pack_positions(step, projected, table.rows, packed);
    return packed;
}
