// What relative positions add to attention's scores: a bias, or DeBERTa's two further products.
#pragma once

// A packed table has for each head a line that starts with its scale, and then its panels.
INLINE size_t position_bytes(const Step *step, size_t count) {
    return LINE + round_up(4 * round_up(count, WIDE) * depth_of(step), LINE);
}

OUTLINE uint64_t pack_positions(const Step *step, const float *table, size_t count, char *packed) {
    size_t size = step->outputs / step->count, depth = depth_of(step);
    uint64_t bytes = (uint64_t)step->count * position_bytes(step, count);
    for (size_t head = 0; packed && head < step->count; head++) {
        char *to = packed + head * position_bytes(step, count);
        Slice slice = {(const char *)(table + head * size), 4 * step->outputs, count, size};
        Words *rows = (Words *)(packed + bytes);
        *(float *)to = quantize_rows(step->kind, slice, round_up(count, WIDE), rows);
        transpose(step->kind, rows, round_up(count, WIDE), depth, (Words *)(to + LINE));
    }
    return bytes + position_bytes(step, count); // the last part holds the rows meanwhile
}

// Score a few rows against the positions from one distance to another, each plus `reach`.
// A sum goes to the column that has its position's number.
OUTLINE void score_positions(const Step *step, const char *table, size_t head, const Scratch *s,
                             const Words *rows, Span own, size_t nearest, size_t furthest,
                             float factor, float *sums) {
    const Positions *positions = step->weights;
    Span span = {.first = (size_t)positions->rows[furthest] / WIDE * WIDE};
    span.count = round_up((size_t)positions->rows[nearest] + 1, WIDE) - span.first;
    sums += span.first;
    if (table) {
        table += head * position_bytes(step, positions->count);
        factor *= *(const float *)table;
        score(step->kind, rows, own.first, own.count, s->depth, (const Words *)(table + LINE), span,
              sums, s->positions);
    }
    for (size_t r = 0; r < own.count; r++, sums += s->positions) {
        for (size_t k = 0; k < span.count; k += LANES) {
            Floats x = table ? sum_as_floats(step->kind, as_words(load(sums + k))) : splat(0);
            store(sums + k, x * factor);
        }
    }
}

// Score every key against the position queries that it meets in `queries`.
INLINE void score_keys(const Step *step, size_t head, Span queries, size_t tokens, const Scratch *s,
                       float factor) {
    const Positions *positions = step->weights;
    for (size_t key = 0; key < tokens; key += QUERY_ROWS) {
        Span keys = {key, lesser(QUERY_ROWS, tokens - key)};
        size_t at = positions->reach + key - queries.first;
        score_positions(step, positions->queries, head, s, s->key_rows, keys,
                        at + 1 - queries.count, at + keys.count - 1, factor,
                        s->by_key + key * s->positions);
    }
}

// Key by key, since neighbouring queries read the same line of a key's scores.
INLINE void gather_terms(const int32_t *rows, size_t count, size_t tokens, Scratch s) {
    for (size_t key = 0; key < tokens; key++, s.by_key += s.positions) {
        UNROLLED(r, QUERY_ROWS) {
            if (r == count) break;
            size_t row = (uint32_t)*(rows + key - r);
            s.terms[r * s.keys + key] = s.by_query[r * s.positions + row] + s.by_key[row];
        }
    }
}

// The terms of a few queries.
OUTLINE void position_terms(const Step *step, size_t head, Span queries, size_t tokens,
                            const Scratch *s, float factor) {
    const Positions *positions = step->weights;
    size_t at = positions->reach - queries.first;
    if (positions->bias) {
        const float *bias = positions->bias + head * (2 * positions->reach + 1) + at;
        for (size_t r = 0; r < queries.count; r++, bias--) {
            float *restrict terms = s->terms + r * s->keys;
            for (size_t key = 0; key < tokens; key++) terms[key] = bias[key] * LOG2_E;
        }
        return;
    }
    score_positions(step, positions->keys, head, s, s->queries, queries, at + 1 - queries.count,
                    at + tokens - 1, factor, s->by_query);
    if (queries.count == QUERY_ROWS) {
        gather_terms(positions->rows + at, QUERY_ROWS, tokens, *s);
    } else {
        gather_terms(positions->rows + at, queries.count, tokens, *s);
    }
}
