// Quantize one head's queries, keys and values, in int16 or in float, and multiply them.
#pragma once

enum {
    WIDE = 2 * LANES, // keys, or columns of values, in a panel
    // Values are rounded to 13 bits, which leaves the rest of an int32 to the sum of the weights.
    VALUE_STEPS = 4095,
    WEIGHT_TOTAL = 490000,
};
#define SILENT (-1e30F)

// One head's part of several rows of floats.
typedef struct {
    const char *base;
    size_t stride, count, size;
} Slice;

typedef struct {
    size_t depth, keys, positions; // the last two are padded counts
    Words *queries, *key_rows, *key_panels, *value_panels;
    float *scores, *terms, *by_query, *by_key, *rotated;
    uint64_t bytes;
} Scratch;

// The words in one head's part of a row.
INLINE size_t depth_of(const Step *step) {
    return words_for(step->kind, round_up(step->outputs / step->count, WIDE));
}

INLINE void *take(uint64_t *taken, char *memory, uint64_t rows, size_t words) {
    uint64_t start = *taken;
    *taken += (4 * rows * words + LINE - 1) / LINE * LINE;
    return memory ? memory + start : NULL;
}

INLINE void lay_out(Scratch *s, const Step *step, size_t tokens, char *memory) {
    const Positions *positions = step->weights;
    s->bytes = 0;
    s->depth = depth_of(step);
    s->keys = round_up(tokens, WIDE);
    // An odd number of lines, since a query reads the same place in every key's row.
    s->positions = positions && positions->rows ? round_up(positions->count, 32) + LINE / 4 : 0;
    size_t rows = s->keys + QUERY_ROWS;
    s->queries = take(&s->bytes, memory, rows, s->depth);
    s->key_rows = take(&s->bytes, memory, rows, s->depth);
    s->key_panels = take(&s->bytes, memory, s->keys, s->depth);
    s->value_panels = take(&s->bytes, memory, s->keys, s->depth);
    s->scores = take(&s->bytes, memory, QUERY_ROWS, s->keys);
    s->terms = take(&s->bytes, memory, QUERY_ROWS, s->keys);
    s->by_query = take(&s->bytes, memory, QUERY_ROWS, s->positions);
    s->by_key = take(&s->bytes, memory, rows, s->positions);
    size_t size = step->outputs / step->count;
    s->rotated = take(&s->bytes, memory, step->rotations ? (uint64_t)tokens * size + WIDE : 0, 1);
}

// Zeros lie past the slice's last row and its last column.
INLINE Floats slice_at(Slice slice, size_t row, size_t column) {
    if (row >= slice.count) return splat(0);
    const float *floats = (const float *)(slice.base + row * slice.stride);
    return load_first(floats + column, (ptrdiff_t)slice.size - (ptrdiff_t)column);
}

// The keys that some queries read, or the rows of a table of positions, in whole panels.
typedef struct {
    size_t first, count;
} Span;

// What one integer stands for, if the slice's largest value is `steps` of them.
INLINE float step_for(Kind kind, Slice slice, float steps) {
    if (kind == FLOAT32) return 1;
    Floats largest[2] = {0};
    for (size_t k = 0; k < slice.size; k += WIDE) {
        for (size_t row = 0; row < slice.count; row++) {
            UNROLLED(v, 2)
                largest[v] = larger(largest[v], absolute(slice_at(slice, row, k + v * LANES)));
        }
    }
    return (largest_of(larger(largest[0], largest[1])) + SMALLEST_RANGE) / steps;
}

// Write two vectors as the words of their kind, `stride` apart if there are two.
INLINE void put(Kind kind, Words *to, size_t stride, Floats first, Floats second) {
    if (kind == INT16) {
        *to = pair(to_ints(first), to_ints(second));
    } else {
        to[0] = as_words(first), to[stride] = as_words(second);
    }
}

// `count` rows of words, small enough that the product of any two fits an int32. Gives their step.
INLINE float quantize_rows(Kind kind, Slice slice, size_t count, Words *rows) {
    float steps = 46000 / __builtin_sqrtf((float)slice.size + 2);
    float step = step_for(kind, slice, steps), inverse = 1 / step;
    for (size_t row = 0; row < count; row++) {
        for (size_t k = 0; k < slice.size; k += WIDE, rows += words_for(kind, 2)) {
            put(kind, rows, 1, slice_at(slice, row, k) * inverse,
                slice_at(slice, row, k + LANES) * inverse);
        }
    }
    return step;
}

// Rows of words become the columns of panels.
OUTLINE void transpose(Kind kind, const Words *rows, size_t count, size_t depth, Words *panels) {
    for (size_t first = 0; first < count; first += WIDE, panels += 2 * depth) {
        const uint32_t *from = (const uint32_t *)rows + first * depth;
        for (size_t k = 0; k < depth; k++) {
            uint32_t *to = (uint32_t *)(panels + 2 * k);
            UNROLLED(v, 2)
                UNROLLED(i, LANES) to[v * LANES + i] = from[(v * LANES + i) * depth + k];
        }
        for (size_t k = 0; k < depth; k++) arrange(kind, panels + 2 * k, panels + 2 * k + 1);
    }
}

// Panels of columns, whose words pair the tokens as the weights' words do. Gives their step.
INLINE float quantize_values(Kind kind, Slice values, size_t keys, Words *panels) {
    float step = step_for(kind, values, VALUE_STEPS), inverse = 1 / step;
    for (size_t k = 0; k < values.size; k += WIDE) {
        for (size_t first = 0; first < keys; first += WIDE, panels += 2 * words_for(kind, WIDE)) {
            for (size_t i = 0; i < LANES; i++) {
                UNROLLED(v, 2) {
                    put(kind, panels + 2 * i + v, WIDE,
                        slice_at(values, first + i, k + v * LANES) * inverse,
                        slice_at(values, first + LANES + i, k + v * LANES) * inverse);
                }
                arrange(kind, panels + 2 * i, panels + 2 * i + 1);
            }
        }
    }
    return step;
}

// QUERY_ROWS rows, or the first alone, times the panels of `columns` columns.
OUTLINE void multiply_queries(Kind kind, size_t rows, Tile *tile, size_t columns, void *sums,
                              size_t stride) {
    for (size_t v = 0; v < columns / LANES; v += 2, tile->panel += 2 * tile->depth) {
        if (ATTENTION_KIND == FLOAT32 || kind == FLOAT32) {
            multiply(FLOAT32, QUERY_ROWS, 2, 0, *tile, (Words *)sums + v, stride / LANES);
        } else if (rows > QUERY_ROWS / 2) {
            multiply(INT16, QUERY_ROWS, 2, 0, *tile, (Words *)sums + v, stride / LANES);
        } else {
            multiply(INT16, QUERY_ROWS / 2, 2, 0, *tile, (Words *)sums + v, stride / LANES);
        }
    }
}

// `count` rows, times a span of rows of the same depth that have been transposed.
INLINE void score(Kind kind, const Words *rows, size_t first, size_t count, size_t depth,
                  const Words *panels, Span span, float *sums, size_t stride) {
    Tile tile = {.rows = (const char *)rows + 4 * first * depth,
                 .stride = 4 * depth,
                 .panel = panels + span.first / LANES * depth,
                 .depth = depth};
    multiply_queries(kind, count, &tile, span.count, sums, stride);
}
