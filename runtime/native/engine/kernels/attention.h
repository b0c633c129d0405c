// One head of self-attention over one text, in int16 or in float, a few queries at a time.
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
    Words *queries, *key_rows, *key_panels, *value_panels, *position_rows, *position_panels;
    float *scores, *terms, *by_query, *by_key, *rotated;
    uint64_t bytes;
} Scratch;

INLINE void *take(Scratch *scratch, char *memory, uint64_t rows, size_t words) {
    uint64_t start = scratch->bytes;
    scratch->bytes += (4 * rows * words + LINE - 1) / LINE * LINE;
    return memory ? memory + start : NULL;
}

INLINE void lay_out(Scratch *s, const Step *step, size_t tokens, char *memory) {
    const Positions *positions = step->weights;
    s->bytes = 0;
    s->depth = words_for(step->kind, round_up(step->outputs / step->count, WIDE));
    s->keys = round_up(tokens, WIDE);
    s->positions = positions ? round_up(positions->count, WIDE) : 0;
    size_t rows = s->keys + QUERY_ROWS;
    s->queries = take(s, memory, rows, s->depth);
    s->key_rows = take(s, memory, rows, s->depth);
    s->key_panels = take(s, memory, s->keys, s->depth);
    s->value_panels = take(s, memory, s->keys, s->depth);
    s->scores = take(s, memory, QUERY_ROWS, s->keys);
    s->terms = take(s, memory, QUERY_ROWS, s->keys);
    s->position_rows = take(s, memory, s->positions, s->depth);
    s->position_panels = take(s, memory, s->positions, s->depth);
    s->by_query = take(s, memory, QUERY_ROWS, s->positions);
    s->by_key = take(s, memory, rows, s->positions);
    size_t size = step->outputs / step->count;
    s->rotated = take(s, memory, step->rotations ? (uint64_t)tokens * size + WIDE : 0, 1);
}

OUTLINE uint64_t attention_bytes(const Step *step, size_t tokens) {
    Scratch scratch;
    lay_out(&scratch, step, tokens, NULL);
    return scratch.bytes;
}

// Zeros lie past the slice's last row and its last column.
INLINE Floats slice_at(Slice slice, size_t row, size_t column) {
    if (row >= slice.count) return splat(0);
    const float *floats = (const float *)(slice.base + row * slice.stride);
    return load_first(floats + column, (ptrdiff_t)slice.size - (ptrdiff_t)column);
}

// The slice with each row turned by its position's angles, if the step has those.
INLINE Slice rotate(const Step *step, Slice slice, float *rotated) {
    if (!step->rotations) return slice;
    size_t size = slice.size, half = size / 2;
    for (size_t row = 0; row < slice.count; row++) {
        const float *front = (const float *)(slice.base + row * slice.stride), *back = front + half;
        const float *cos = step->rotations + row * size, *sin = cos + half;
        float *out = rotated + row * size;
        // What a loop writes past its half, the next one writes over.
        for (size_t k = 0; k < half; k += LANES) {
            store(out + k, muladd(load(front + k), load(cos + k), -load(back + k) * load(sin + k)));
        }
        for (size_t k = 0; k < half; k += LANES) {
            store(out + half + k,
                  muladd(load(back + k), load(cos + k), load(front + k) * load(sin + k)));
        }
    }
    return (Slice){(const char *)rotated, 4 * size, slice.count, size};
}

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
INLINE void transpose(Kind kind, const Words *rows, size_t count, size_t depth, Words *panels) {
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
OUTLINE void multiply_queries(Kind kind, size_t rows, Tile *tile, size_t columns, void *sums) {
    size_t stride = columns / LANES;
    for (size_t v = 0; v < stride; v += 2, tile->panel += 2 * tile->depth) {
        if (kind == FLOAT32) {
            multiply(FLOAT32, QUERY_ROWS, 2, 0, *tile, (Words *)sums + v, stride);
        } else if (rows > QUERY_ROWS / 2) {
            multiply(INT16, QUERY_ROWS, 2, 0, *tile, (Words *)sums + v, stride);
        } else {
            multiply(INT16, QUERY_ROWS / 2, 2, 0, *tile, (Words *)sums + v, stride);
        }
    }
}

// Rows `first` on of `rows`, times rows of the same depth that have been transposed.
INLINE void score(Kind kind, const Words *rows, size_t first, size_t count, size_t depth,
                  const Words *panels, size_t columns, float *sums) {
    Tile tile = {(const char *)rows + 4 * first * depth, 4 * depth, panels, depth, 0, 0};
    multiply_queries(kind, count, &tile, columns, sums);
}

INLINE void rescale(Kind kind, float *sums, size_t count, float factor) {
    for (size_t k = 0; k < count; k += LANES) {
        store(sums + k, sum_as_floats(kind, as_words(load(sums + k))) * factor);
    }
}

// The rows of the table of relative positions that a text reaches.
typedef struct {
    size_t first, count, padded;
    float key_step;
} Reached;

INLINE float quantize_positions(Kind kind, const Step *step, const float *table, size_t head,
                                Reached reached, const Scratch *s) {
    size_t size = step->outputs / step->count;
    const float *start = table + reached.first * step->outputs + head * size;
    Slice slice = {(const char *)start, 4 * step->outputs, reached.count, size};
    float position_step = quantize_rows(kind, slice, reached.padded, s->position_rows);
    transpose(kind, s->position_rows, reached.padded, s->depth, s->position_panels);
    return position_step;
}

// Score every key against the position queries, and leave the position keys in their panels.
OUTLINE Reached reach_positions(const Step *step, size_t head, size_t tokens, const Scratch *s,
                                float key_factor) {
    const Positions *positions = step->weights;
    Kind kind = step->kind;
    Reached reached = {.first = (size_t)positions->rows[positions->reach + tokens - 1]};
    reached.count = (size_t)positions->rows[positions->reach + 1 - tokens] + 1 - reached.first;
    reached.padded = round_up(reached.count, WIDE);
    if (positions->queries) {
        float factor =
            key_factor * quantize_positions(kind, step, positions->queries, head, reached, s);
        for (size_t key = 0; key < tokens; key += QUERY_ROWS) {
            size_t count = lesser(QUERY_ROWS, tokens - key);
            float *sums = s->by_key + key * reached.padded;
            score(kind, s->key_rows, key, count, s->depth, s->position_panels, reached.padded,
                  sums);
            rescale(kind, sums, count * reached.padded, factor);
        }
    }
    if (positions->keys) {
        reached.key_step = quantize_positions(kind, step, positions->keys, head, reached, s);
    }
    return reached;
}

// What relative positions add to the scores of `count` queries.
OUTLINE void position_terms(const Step *step, size_t head, size_t first, size_t count,
                            size_t tokens, const Scratch *s, const Reached *reached,
                            float query_factor) {
    const Positions *positions = step->weights;
    if (positions->keys) {
        score(step->kind, s->queries, first, count, s->depth, s->position_panels, reached->padded,
              s->by_query);
        rescale(step->kind, s->by_query, count * reached->padded, query_factor * reached->key_step);
    }
    for (size_t r = 0; r < count; r++) {
        float *restrict terms = s->terms + r * s->keys;
        size_t start = positions->reach - (first + r);
        if (positions->bias) {
            const float *bias = positions->bias + head * (2 * positions->reach + 1) + start;
            for (size_t key = 0; key < tokens; key++) terms[key] = bias[key] * LOG2_E;
            continue;
        }
        for (size_t key = 0; key < tokens; key++) {
            size_t row = (size_t)positions->rows[start + key] - reached->first;
            terms[key] = (positions->keys ? s->by_query[r * reached->padded + row] : 0) +
                         (positions->queries ? s->by_key[key * reached->padded + row] : 0);
        }
    }
}

// The keys that some queries read, in whole panels.
typedef struct {
    size_t first, count;
} Span;

// The keys in the windows of `count` queries. Each query's terms silence the others' keys.
INLINE Span window_terms(size_t window, size_t first, size_t count, size_t tokens, float *terms) {
    static const float counting[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Span span = {.first = (first - lesser(first, window)) / WIDE * WIDE};
    span.count = round_up(lesser(first + count + window, tokens), WIDE) - span.first;
    for (size_t query = first; query < first + count; query++, terms += span.count) {
        float low = (float)query - (float)window, high = (float)lesser(query + window, tokens - 1);
        Floats keys = load(counting) + (float)span.first;
        for (size_t k = 0; k < span.count; k += LANES, keys += LANES) {
            store(terms + k, larger(larger(low - keys, keys - high), splat(0)) * SILENT);
        }
    }
    return span;
}

// Turn each row of scores, in place, into words of weights. `shares` is what one of them stands
// for.
INLINE void softmax(Kind kind, const Scratch *s, size_t count, size_t keys, float factor,
                    size_t terms_stride, float *shares) {
    float tops[QUERY_ROWS], totals[QUERY_ROWS];
    for (size_t r = 0; r < count; r++) {
        float *scores = s->scores + r * keys;
        const float *terms = s->terms + r * terms_stride;
        Floats top[2] = {splat(SILENT), splat(SILENT)};
        for (size_t k = 0; k < keys; k += WIDE)
            UNROLLED(v, 2) {
                Floats x = sum_as_floats(kind, as_words(load(scores + k + v * LANES)));
                x = muladd(x, splat(factor), load(terms + k + v * LANES));
                store(scores + k + v * LANES, x);
                top[v] = larger(top[v], x);
            }
        tops[r] = largest_of(larger(top[0], top[1]));
    }
    for (size_t r = 0; r < count; r++) {
        float *scores = s->scores + r * keys;
        Floats total[2] = {0};
        for (size_t k = 0; k < keys; k += WIDE)
            UNROLLED(v, 2) {
                Floats x = power_of_two(load(scores + k + v * LANES) - tops[r], kind == INT16);
                store(scores + k + v * LANES, x);
                total[v] += x;
            }
        totals[r] = sum_of(total[0] + total[1]);
    }
    for (size_t r = 0; r < count; r++) {
        float *scores = s->scores + r * keys, scale = 1;
        if (kind == INT16) {
            scale = totals[r] * 32000 > WEIGHT_TOTAL ? WEIGHT_TOTAL / totals[r] : 32000;
            for (size_t k = 0; k < keys; k += WIDE) {
                put(kind, (Words *)scores + k / WIDE, 1, load(scores + k) * scale,
                    load(scores + k + LANES) * scale);
            }
        }
        shares[r] = 1 / (scale * totals[r]);
    }
}

// The weighted sums of the values, for `count` queries whose first row of output is `out`.
INLINE void weigh_values(Kind kind, const Scratch *s, size_t count, Span span, size_t size,
                         const float *shares, float value_step, char *out, size_t stride) {
    Tile tile = {(const char *)s->scores, 4 * span.count, NULL, words_for(kind, span.count), 0, 0};
    for (size_t k = 0; k < size; k += WIDE) {
        tile.panel = s->value_panels + 2 * words_for(kind, k / WIDE * s->keys + span.first);
        Words sums[QUERY_ROWS][2];
        multiply_queries(kind, count, &tile, WIDE, sums);
        for (size_t r = 0; r < count; r++) {
            float *to = (float *)(out + r * stride) + k;
            Floats y[2];
            UNROLLED(v, 2) y[v] = sum_as_floats(kind, sums[r][v]) * (shares[r] * value_step);
            if (k + WIDE <= size) {
                UNROLLED(v, 2) store(to + v * LANES, y[v]);
            } else {
                copy((const float *)y, to, size - k);
            }
        }
    }
}

INLINE void attend(Kind kind, const Step *step, const Block *block, size_t text, size_t head,
                   char *memory) {
    const Positions *positions = step->weights;
    size_t tokens = block->past - block->first, size = step->outputs / step->count;
    Scratch s;
    lay_out(&s, step, tokens, memory);
    const char *start = (const char *)row_at(block->in, block->first) + 4 * head * size;
    Slice queries = {start, block->in.stride, step->per_text ? 1 : tokens, size};
    Slice keys = {start + 4 * step->outputs, block->in.stride, tokens, size};
    Slice values = {start + 8 * step->outputs, block->in.stride, tokens, size};

    queries = rotate(step, queries, s.rotated);
    float query_step = quantize_rows(kind, queries, round_up(queries.count, QUERY_ROWS), s.queries);
    keys = rotate(step, keys, s.rotated);
    float key_step = quantize_rows(kind, keys, s.keys + (positions ? QUERY_ROWS : 0), s.key_rows);
    transpose(kind, s.key_rows, s.keys, s.depth, s.key_panels);
    float value_step = quantize_values(kind, values, s.keys, s.value_panels);
    float factor = LOG2_E / __builtin_sqrtf((float)size);
    for (size_t r = 0; r < (positions ? QUERY_ROWS : 1); r++) {
        for (size_t k = 0; k < s.keys; k++) s.terms[r * s.keys + k] = k < tokens ? 0 : SILENT;
    }
    int is_local = step->window && step->window + 1 < tokens;
    Reached reached = {0};
    if (positions && positions->rows)
        reached = reach_positions(step, head, tokens, &s, factor * key_step);

    for (size_t first = 0; first < queries.count; first += QUERY_ROWS) {
        size_t count = lesser(QUERY_ROWS, queries.count - first);
        float shares[QUERY_ROWS];
        if (positions)
            position_terms(step, head, first, count, tokens, &s, &reached, factor * query_step);
        Span span = {0, s.keys};
        if (is_local) span = window_terms(step->window, first, count, tokens, s.terms);
        const Words *panels = s.key_panels + span.first / LANES * s.depth;
        score(kind, s.queries, first, count, s.depth, panels, span.count, s.scores);
        softmax(kind, &s, count, span.count, factor * query_step * key_step,
                positions || is_local ? span.count : 0, shares);
        char *out = row_at(block->out, step->per_text ? text : block->first + first);
        weigh_values(kind, &s, count, span, size, shares, value_step, out + 4 * head * size,
                     block->out.stride);
        if (head + 1 < step->count) continue;
        for (size_t r = 0; r < count; r++)
            zero_padding((float *)(out + r * block->out.stride), step->outputs);
    }
}

OUTLINE void attention(const Step *step, const Block *block, size_t text, size_t head,
                       char *scratch) {
    if (step->kind == INT16) {
        attend(INT16, step, block, text, head, scratch);
    } else {
        attend(FLOAT32, step, block, text, head, scratch);
    }
}
