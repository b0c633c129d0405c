// The steps that work on one row at a time.
#pragma once

// A quantized row is a line with this header, then its words. A value is (integer - zero) * scale.
typedef struct {
    float scale, zero;
} Header;

// Keeps a row of zeros from dividing by zero.
#define SMALLEST_RANGE 1e-12F

INLINE void zero_padding(float *row, size_t width) {
    for (size_t k = width; k % PADDING; k++) row[k] = 0;
}

INLINE void clear(float *row, size_t width) {
    for (size_t k = 0; k < width; k += LANES) store(row + k, splat(0));
}

INLINE void look_up(const Step *step, size_t index, const float *restrict addend,
                    float *restrict out) {
    size_t width = step->outputs;
    if (step->kind == INT8) {
        float scale = step->scale[index];
        if (step->bits) {
            edgebert_look_up_packed(step, index, scale, out);
        } else {
            const int8_t *row = (const int8_t *)step->weights + index * width;
            for (size_t k = 0; k < width; k++) out[k] = (float)row[k] * scale;
        }
    } else if (step->kind == FLOAT16) {
        const uint16_t *row = (const uint16_t *)step->weights + index * width;
        for (size_t k = 0; k < width; k++) out[k] = from_half(row[k]);
    } else {
        const float *row = (const float *)step->weights + index * width;
        for (size_t k = 0; k < width; k++) out[k] = row[k];
    }
    zero_padding(out, width);
    if (!addend) return;
    for (size_t k = 0; k < width; k += LANES) store(out + k, load(out + k) + load(addend + k));
}

INLINE void normalize(const Step *step, const float *in, float *out) {
    size_t width = step->inputs, padded = round_up(width, PADDING), k;
    const float *scale = step->scale, *bias = step->bias;
    Floats sums[4] = {0}, squares[4] = {0};
    for (k = 0; k < padded; k += 4 * LANES)
        UNROLLED(v, 4) sums[v] += load(in + k + v * LANES);
    float mean = sum_of((sums[0] + sums[1]) + (sums[2] + sums[3])) / (float)width;
    for (k = 0; k + 4 * LANES <= width; k += 4 * LANES)
        UNROLLED(v, 4) {
            Floats x = load(in + k + v * LANES) - mean;
            squares[v] = muladd(x, x, squares[v]);
        }
    float total = sum_of((squares[0] + squares[1]) + (squares[2] + squares[3]));
    for (; k < width; k++) total += (in[k] - mean) * (in[k] - mean);
    float inverse = 1 / __builtin_sqrtf(total / (float)width + step->epsilon);
    for (k = 0; k < padded; k += LANES) {
        store(out + k, muladd((load(in + k) - mean) * inverse, load(scale + k), load(bias + k)));
    }
}

// A matrix's input, before it is quantized.
typedef struct {
    const float *row, *scale, *bias;
    size_t width;
} Input;

INLINE Floats smoothed(Input in, size_t k) {
    return muladd(load(in.row + k), load(in.scale + k), load(in.bias + k));
}

// Four vectors of inputs, from element `k` of a quantized row on.
INLINE void store_int8(char *row, size_t k, const Words x[4]) {
#ifdef WIDENS_INT8
    UNROLLED(v, 2) ((Words *)(row + LINE + 2 * k))[v] = to_int16(x[2 * v], x[2 * v + 1]);
#else
    *(Words *)(row + LINE + k) = narrow(x);
#endif
}

// The range runs from the row's least value to its greatest, which gains a bit after GELU.
INLINE void quantize_int8(Input in, int twice, char *out, char *second) {
    Floats low[2] = {0}, high[2] = {0};
    for (size_t k = 0; k < in.width; k += 4 * LANES)
        UNROLLED(v, 4) {
            Floats x = smoothed(in, k + v * LANES);
            low[v % 2] = smaller(low[v % 2], x);
            high[v % 2] = larger(high[v % 2], x);
        }
    float below = largest_of(-smaller(low[0], low[1]));
    float scale = (below + largest_of(larger(high[0], high[1])) + SMALLEST_RANGE) / 254;
    float inverse = 1 / scale, zero = ((below * inverse + 0x1p23F) - 0x1p23F) + INT8_OFFSET;
    *(Header *)out = (Header){scale, zero};
    if (twice) *(Header *)second = (Header){scale / 254, 127 + INT8_OFFSET};
    for (size_t k = 0; k < in.width; k += 4 * LANES) {
        Words whole[4], rest[4];
        UNROLLED(v, 4) {
            Floats x = muladd(smoothed(in, k + v * LANES), splat(inverse), splat(zero));
            whole[v] = to_ints(x);
            rest[v] =
                to_ints(muladd(x - from_ints(whole[v]), splat(254), splat(127 + INT8_OFFSET)));
        }
        store_int8(out, k, whole);
        if (twice) store_int8(second, k, rest);
    }
}

// The row gets a length of 32,000 and the columns have at most twice that, so no sum overflows.
INLINE void quantize_int16(Input in, char *out) {
    Floats squares = {0};
    for (size_t k = 0; k < in.width; k += LANES) {
        squares = muladd(smoothed(in, k), smoothed(in, k), squares);
    }
    float scale = (__builtin_sqrtf(sum_of(squares)) + SMALLEST_RANGE) / 32000, inverse = 1 / scale;
    *(Header *)out = (Header){scale, 0};
    for (size_t k = 0; k < in.width; k += 2 * LANES) {
        *(Words *)(out + LINE + 2 * k) =
            pair(to_ints(smoothed(in, k) * inverse), to_ints(smoothed(in, k + LANES) * inverse));
    }
}

OUTLINE void quantize(const Step *step, const float *row, char *out) {
    Input in = {row, step->scale, step->bias, round_up(step->inputs, PADDING)};
    if (step->kind == INT8) {
        quantize_int8(in, 0, out, NULL);
    } else if (step->kind == INT8_TWICE) {
        quantize_int8(in, 1, out, out + step->out.stride / 2);
    } else if (step->kind == INT16) {
        quantize_int16(in, out);
    } else {
        *(Header *)out = (Header){1, 0};
        for (size_t k = 0; k < in.width; k += LANES)
            store((float *)(out + LINE) + k, smoothed(in, k));
    }
}

INLINE void copy(const float *restrict from, float *restrict to, size_t count) {
    for (size_t k = 0; k < count; k++) to[k] = from[k];
}

INLINE void gather_neighbours(const Job *job, const Step *step, Rows in, size_t row, float *out) {
    const uint32_t *start = job->indices;
    while (start[1] <= row) start++;
    clear(out, round_up(step->outputs, PADDING));
    for (size_t n = 0; n < step->count; n++) {
        size_t near = row + n - step->count / 2; // wraps past the end before the first row
        if (near >= start[0] && near < start[1]) {
            copy(row_at(in, near), out + n * step->inputs, step->inputs);
        }
    }
}

INLINE void average(Rows in, size_t first, size_t past, size_t width, float *out) {
    for (size_t k = 0; k < round_up(width, PADDING); k += LANES) {
        Floats sum = {0};
        for (size_t row = first; row < past; row++) sum += load((const float *)row_at(in, row) + k);
        store(out + k, sum / (float)(past - first));
    }
}

INLINE void write_output(Job *job, const float *in, size_t row, size_t width) {
    Floats probe = {0}; // infinity times zero is NaN
    for (size_t k = 0; k < width; k += LANES) probe += load(in + k) * 0;
    if (sum_of(probe) != 0) __atomic_store_n(&job->not_finite, 1, __ATOMIC_RELAXED);
    copy(in, job->output + row * width, width);
}

OUTLINE void each_row(Job *job, const Step *step, const Block *block) {
    const uint32_t *starts = job->indices;
    for (size_t row = block->first; row < block->past; row++) {
        const float *in = row_at(block->in, step->operation == FIRST_TOKEN ? starts[row] : row);
        float *out = row_at(block->out, row);
        switch (step->operation) {
        case LOOKUP:
            look_up(step, starts[job->texts + 1 + step->count * starts[job->texts] + row],
                    step->addend.stride ? row_at(block->addend, row) : NULL, out);
            break;
        case NORM: normalize(step, in, out); break;
        case QUANTIZE: quantize(step, in, (char *)out); break;
        case FIRST_TOKEN: copy(in, out, round_up(step->inputs, PADDING)); break;
        case MEAN_TOKEN: average(block->in, starts[row], starts[row + 1], step->inputs, out); break;
        case NEIGHBOURS: gather_neighbours(job, step, block->in, row, out); break;
        default: write_output(job, in, row, step->inputs);
        }
    }
}
