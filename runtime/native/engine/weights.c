// Copy tensors from the host into the forms that the kernels read.
#include "loader.h"

enum {
    BYTES_AT_ONCE = 1 << 19, // a matrix is read in pieces that stay in the cache
    SQUARE = PADDING * PADDING,
};

OUT_OF_LINE void *allocate(Loader *loader, uint64_t bytes) {
    void *memory = NULL;
    if (check(loader, bytes <= SIZE_MAX / 2, MALFORMED)) {
        loader->host->allocate(loader->host->context, (size_t)bytes, &memory);
    }
    return check(loader, memory, HOST_FAILED) ? memory : NULL;
}

static size_t row_bytes(Tensor tensor) { return tensor.columns * bytes_of(tensor.kind); }

static const void *widen_rows(Loader *loader, Tensor tensor, const uint8_t *rows, size_t count) {
    uint64_t bytes = (uint64_t)count * tensor.columns + GROUP;
    if (bytes > loader->widened_bytes) {
        bytes += BYTES_AT_ONCE / 2; // the next matrix's pieces may be a little larger
        loader->widened = allocate(loader, bytes);
        loader->widened_bytes = (size_t)bytes;
    }
    for (size_t row = 0; loader->widened && row < count; row++) {
        loader->engine->kernels->widen(rows + row * stored_row_bytes(tensor), tensor.bits,
                                       tensor.columns, 0, groups_in(tensor.columns),
                                       loader->widened + row * tensor.columns);
    }
    return loader->widened;
}

const void *read_rows(Loader *loader, Tensor tensor, size_t first, size_t count) {
    const void *rows = NULL;
    size_t size = stored_row_bytes(tensor), offset = tensor.offset + first * size;
    if (loader->status == DONE)
        loader->host->read(loader->host->context, offset, count * size, &rows);
    if (!check(loader, rows, HOST_FAILED)) return NULL;
    return tensor.bits ? widen_rows(loader, tensor, rows, count) : rows;
}

const void *load_table(Loader *loader, Tensor table) {
    const void *rows = NULL;
    size_t bytes = table.rows * stored_row_bytes(table);
    if (loader->status == DONE) {
        loader->host->hold(loader->host->context, table.offset, bytes, &rows);
    }
    return check(loader, rows, HOST_FAILED) ? rows : NULL;
}

OUT_OF_LINE bool check_finite(Loader *loader, const float *values, size_t count) {
    size_t others = 0;
    for (size_t k = 0; k < count; k++) others += !__builtin_isfinite(values[k]);
    return check(loader, !others, NOT_FINITE);
}

// `count` floats from `first` on, then zeros as padding.
OUT_OF_LINE static bool copy_vector(Loader *loader, Tensor vector, size_t first, size_t count,
                                    float otherwise, float *to) {
    const float *from = vector.rows ? read_rows(loader, vector, first, count) : NULL;
    for (size_t k = 0; k < count; k++) to[k] = from ? from[k] : otherwise;
    for (size_t k = count; k % PADDING; k++) to[k] = 0;
    return check_finite(loader, to, count);
}

float *load_vector(Loader *loader, Tensor vector, size_t size, float otherwise) {
    float *floats = allocate(loader, round_up(size, PADDING) * sizeof(float));
    return floats && copy_vector(loader, vector, 0, size, otherwise, floats) ? floats : NULL;
}

// A matrix on its way into the kernels' layout.
typedef struct {
    const Matrix *matrix;
    char *packed;
    float *square; // room for one Part
    // For each column. Quantizing to int16 divides it by `divisors`.
    float *scale, *bias, *divisors, *largest;
} Packing;

static bool make_room(Loader *loader, Packing *packing) {
    size_t columns = round_up(packing->matrix->count, PADDING);
    size_t floats = SQUARE + 4 * columns;
    if (floats > loader->scratch_floats) {
        loader->scratch = allocate(loader, floats * sizeof(float));
        loader->scratch_floats = floats;
    }
    if (loader->status != DONE) return false;
    packing->square = loader->scratch;
    packing->scale = packing->square + SQUARE;
    packing->bias = packing->scale + columns;
    packing->divisors = packing->bias + columns;
    packing->largest = packing->divisors + columns;
    return true;
}

static size_t rows_at_once(Tensor values) {
    return round_up(BYTES_AT_ONCE / row_bytes(values) + 1, PADDING);
}

static void measure_row(const uint16_t *row, size_t count, float *restrict squares,
                        float *restrict largest) {
    for (size_t k = 0; k < count; k++) {
        float size = __builtin_fabsf(from_half(row[k]));
        squares[k] += size * size;
        largest[k] = size > largest[k] ? size : largest[k];
    }
}

// fp16 is multiplied as int16, which is as exact and twice as fast as float. Each column gets a
// length of at most 64,000, as `quantize_int16` expects, and no value above 32,000.
static bool choose_int16_scales(Loader *loader, const Packing *packing) {
    const Matrix *matrix = packing->matrix;
    Tensor values = matrix->values;
    float *squares = packing->divisors, *largest = packing->largest;
    for (size_t k = 0; k < matrix->count; k++) squares[k] = largest[k] = 0;
    for (size_t first = 0; first < values.rows; first += rows_at_once(values)) {
        size_t count = lesser(rows_at_once(values), values.rows - first);
        const uint16_t *rows = read_rows(loader, values, first, count);
        if (!rows) return false;
        for (size_t row = 0; row < count; row++) {
            measure_row(rows + row * values.columns + matrix->first, matrix->count, squares,
                        largest);
        }
    }
    for (size_t k = 0; k < matrix->count; k++) {
        float by_length = __builtin_sqrtf(squares[k]) / 64000, by_value = largest[k] / 32000;
        packing->divisors[k] = (by_value > by_length ? by_value : by_length) + 1e-20F; // keeps NaN
        packing->scale[k] *= packing->divisors[k];
    }
    return check_finite(loader, packing->scale, matrix->count);
}

// Copy a part into the square, with zeros past its `rows` and `columns`, and for int16 as floats.
static void fill_square(const Packing *packing, Part *part, size_t rows, size_t columns) {
    Kind stored = packing->matrix->values.kind;
    size_t size = bytes_of(stored);
    const float *divisors = packing->divisors + part->column;
    for (size_t k = 0; k < SQUARE; k++) packing->square[k] = 0;
    for (size_t row = 0; row < rows; row++) {
        const char *from = (const char *)part->values + row * part->stride * size;
        float *restrict floats = packing->square + row * PADDING;
        if (stored == FLOAT16) {
            for (size_t k = 0; k < columns; k++) {
                floats[k] = from_half(((const uint16_t *)from)[k]) / divisors[k];
            }
        } else if (part->kind == INT16) { // a column of int8 is short enough as it is
            for (size_t k = 0; k < columns; k++) floats[k] = ((const int8_t *)from)[k];
        } else {
            char *restrict to = (char *)packing->square + row * PADDING * size;
            for (size_t k = 0; k < columns * size; k++) to[k] = from[k];
        }
    }
    part->values = packing->square;
    part->stride = PADDING;
}

// Up to PADDING rows, from row `first` on, which lie at `rows`.
static void pack_band(Loader *loader, const Packing *packing, size_t first, const char *rows) {
    const Matrix *matrix = packing->matrix;
    size_t height = lesser(PADDING, matrix->values.rows - first);
    for (size_t column = 0; column < matrix->count; column += PADDING) {
        size_t width = lesser(PADDING, matrix->count - column);
        Part part = {.kind = matrix->kind,
                     .inputs = round_up(matrix->values.rows, PADDING),
                     .outputs = round_up(matrix->count, PADDING),
                     .row = first,
                     .column = column,
                     .values = rows + (matrix->first + column) * bytes_of(matrix->values.kind),
                     .stride = matrix->values.columns,
                     .scale = packing->scale + column,
                     .bias = packing->bias + column,
                     .packed = packing->packed};
        if (part.kind == INT16 || height < PADDING || width < PADDING) {
            fill_square(packing, &part, height, width);
        }
        check(loader, loader->engine->kernels->pack(&part), SATURATES);
    }
}

uint64_t packed_bytes(const Loader *loader, const Matrix *matrix) {
    return loader->engine->kernels->packed_bytes(
        matrix->kind, round_up(matrix->values.rows, PADDING), round_up(matrix->count, PADDING));
}

const void *pack_matrix(Loader *loader, const Matrix *matrix, char *packed) {
    Tensor values = matrix->values;
    Packing packing = {.matrix = matrix, .packed = packed};
    if (!make_room(loader, &packing) ||
        !copy_vector(loader, matrix->scale, matrix->first, matrix->count, 1, packing.scale) ||
        !copy_vector(loader, matrix->bias, matrix->first, matrix->count, 0, packing.bias) ||
        (values.kind == FLOAT16 && !choose_int16_scales(loader, &packing))) {
        return NULL;
    }
    for (size_t first = 0; first < values.rows; first += rows_at_once(values)) {
        size_t count = lesser(rows_at_once(values), values.rows - first);
        const char *rows = read_rows(loader, values, first, count);
        if (!rows) return NULL;
        for (size_t row = 0; row < count; row += PADDING) {
            pack_band(loader, &packing, first + row, rows + row * row_bytes(values));
        }
    }
    return loader->status == DONE ? packing.packed : NULL;
}

const int8_t *load_columns(Loader *loader, Tensor matrix, size_t first, size_t count) {
    size_t width = round_up(matrix.rows, PADDING);
    int8_t *columns = allocate(loader, (uint64_t)count * width);
    for (size_t top = 0; top < matrix.rows; top += PADDING) {
        size_t height = lesser(PADDING, matrix.rows - top);
        const int8_t *rows = read_rows(loader, matrix, top, height);
        if (!rows) return NULL;
        for (size_t column = 0; column < count; column++) {
            for (size_t row = 0; row < height; row++) {
                columns[column * width + top + row] = rows[row * matrix.columns + first + column];
            }
        }
    }
    return columns;
}
