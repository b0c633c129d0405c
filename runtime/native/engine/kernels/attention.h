// One head of self-attention over one text, a few queries at a time.
#pragma once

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
    Tile tile = {.rows = (const char *)s->scores,
                 .stride = 4 * span.count,
                 .depth = words_for(kind, span.count)};
    for (size_t k = 0; k < size; k += WIDE) {
        tile.panel = s->value_panels + 2 * words_for(kind, k / WIDE * s->keys + span.first);
        Words sums[QUERY_ROWS][2];
        multiply_queries(kind, count, &tile, WIDE, sums, WIDE);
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

// A part's queries start on a multiple of QUERY_ROWS, so the cut changes no bit.
INLINE Span queries_of(HeadPart part, size_t count) {
    size_t groups = (count + QUERY_ROWS - 1) / QUERY_ROWS;
    size_t first = groups * part.part / part.parts * QUERY_ROWS;
    size_t past = lesser(groups * (part.part + 1) / part.parts * QUERY_ROWS, count);
    return (Span){first, past - first};
}

INLINE void attend(Kind kind, const Step *step, const Block *block, HeadPart part, char *memory) {
    const Positions *positions = step->weights;
    size_t tokens = block->past - block->first, size = step->outputs / step->count;
    size_t head = part.head;
    Span own = queries_of(part, step->per_text ? 1 : tokens);
    if (!own.count) return;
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
    if (positions && positions->rows) score_keys(step, head, own, tokens, &s, factor * key_step);

    for (size_t first = own.first; first < own.first + own.count; first += QUERY_ROWS) {
        size_t count = lesser(QUERY_ROWS, queries.count - first);
        float shares[QUERY_ROWS];
        if (positions)
            position_terms(step, head, (Span){first, count}, tokens, &s, factor * query_step);
        Span span = {0, s.keys};
        if (is_local) span = window_terms(step->window, first, count, tokens, s.terms);
        score(kind, s.queries, first, count, s.depth, s.key_panels, span, s.scores, span.count);
        softmax(kind, &s, count, span.count, factor * query_step * key_step,
                positions || is_local ? span.count : 0, shares);
        char *out = row_at(block->out, step->per_text ? part.text : block->first + first);
        weigh_values(kind, &s, count, span, size, shares, value_step, out + 4 * head * size,
                     block->out.stride);
        if (head + 1 < step->count) continue;
        for (size_t r = 0; r < count; r++)
            zero_padding((float *)(out + r * block->out.stride), step->outputs);
    }
}

OUTLINE void attention(const Step *step, const Block *block, HeadPart part, char *scratch) {
    if (step->folded) {
        attend_folded(step, block, part, scratch);
    } else if (ATTENTION_KIND == INT16 && step->kind == INT16) {
        attend(INT16, step, block, part, scratch);
    } else {
        attend(FLOAT32, step, block, part, scratch);
    }
}

OUTLINE uint64_t attention_bytes(const Step *step, size_t tokens) {
    if (step->folded) return lay_out_folded(step, tokens, NULL).bytes;
    Scratch scratch;
    lay_out(&scratch, step, tokens, NULL);
    return scratch.bytes;
}
