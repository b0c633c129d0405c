// One head's attention for a text's first token, with no token's key or value worked out.
//
// With the layer's inputs x, the scores are (q Wk^T) x, and the result is (p x) Wv for the weights
// p. The keys' bias adds the same to every score, and so changes nothing.
#pragma once

typedef struct {
    float *direction, *weights, *values;
    char *quantized;
    uint64_t bytes;
} FoldedScratch;

INLINE FoldedScratch lay_out_folded(const Step *step, size_t tokens, char *memory) {
    FoldedScratch s = {0};
    s.direction = take(&s.bytes, memory, 1, round_up(step->inputs, PADDING));
    s.weights = take(&s.bytes, memory, 1, round_up(tokens, LANES));
    s.values = take(&s.bytes, memory, 1, round_up(step->outputs, PADDING));
    s.quantized = take(&s.bytes, memory, 1, step->folded->quantize.out.stride / 4);
    return s;
}

// The direction among the layer's inputs that a query looks in, with SmoothQuant's scales.
INLINE void fold_query(const Step *step, const float *query, size_t first, size_t size, float *to) {
    const Folded *folded = step->folded;
    size_t width = round_up(step->inputs, PADDING);
    clear(to, width);
    for (size_t column = first; column < first + size; column++) {
        Floats factor = splat(query[column] * folded->key_scale[column]);
        const int8_t *row = folded->keys + column * width;
        for (size_t k = 0; k < width; k += 4 * LANES) {
            UNROLLED(v, 4) {
                size_t at = k + v * LANES;
                store(to + at, muladd(from_ints(load_int8(row + at)), factor, load(to + at)));
            }
        }
    }
    float factor = LOG2_E / __builtin_sqrtf((float)size);
    for (size_t k = 0; k < width; k += LANES) {
        store(to + k, load(to + k) * load(folded->quantize.scale + k) * factor);
    }
}

// Each token's weight. Gives their sum.
INLINE float weigh_tokens(const Block *block, const float *direction, size_t width,
                          float *weights) {
    size_t tokens = block->past - block->first;
    float top = SILENT, total = 0;
    store(weights + (tokens - 1) / LANES * LANES, splat(SILENT));
    for (size_t token = 0; token < tokens; token++) {
        const float *x = row_at(block->in, block->first + token);
        Floats sums[4] = {0};
        for (size_t k = 0; k < width; k += 4 * LANES) {
            UNROLLED(v, 4)
                sums[v] = muladd(load(x + k + v * LANES), load(direction + k + v * LANES), sums[v]);
        }
        weights[token] = sum_of((sums[0] + sums[1]) + (sums[2] + sums[3]));
        if (weights[token] > top) top = weights[token];
    }
    for (size_t k = 0; k < tokens; k += LANES) {
        Floats x = power_of_two(load(weights + k) - top, 0);
        store(weights + k, x);
        total += sum_of(x);
    }
    return total;
}

OUTLINE void attend_folded(const Step *step, const Block *block, HeadPart part, char *memory) {
    size_t tokens = block->past - block->first, width = round_up(step->inputs, PADDING);
    size_t size = step->outputs / step->count, first = part.head * size;
    FoldedScratch s = lay_out_folded(step, tokens, memory);
    fold_query(step, row_at(block->addend, part.text), first, size, s.direction);
    float total = weigh_tokens(block, s.direction, width, s.weights), *mean = s.direction;
    clear(mean, width);
    for (size_t token = 0; token < tokens; token++) {
        const float *x = row_at(block->in, block->first + token);
        Floats weight = splat(s.weights[token] / total);
        for (size_t k = 0; k < width; k += LANES) {
            store(mean + k, muladd(load(x + k), weight, load(mean + k)));
        }
    }
    const Step *quantizing = &step->folded->quantize, *values = &step->folded->values;
    Rows quantized = {s.quantized, quantizing->out.stride, 0};
    quantize(quantizing, mean, s.quantized);
    matmul(values, &(Block){.in = quantized, .out = {(char *)s.values, 0, 0}, .past = 1},
           first / PANEL * PANEL, first + size, values->weights);
    float *out = row_at(block->out, part.text);
    copy(s.values + first, out + first, size);
    if (part.head + 1 == step->count) zero_padding(out, step->outputs);
}
