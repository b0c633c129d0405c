// From the hidden states of a text's tokens to one vector: encoder/pooling.py.
#include "model.h"

static size_t first_pooled(const Row *row) { return lesser(row->skipped, row->count - 1); }

void pool_states(const Model *model, const Row *row, const float *states) {
    PoolingMode mode = model->pooling.mode;
    size_t width = model->encoder.width, first = first_pooled(row), past = row->count;
    if (mode == FIRST) past = first + 1;
    if (mode == LAST_TOKEN) first = past - 1;
    float *restrict pooled = row->output, total = 0;
    for (size_t token = first; token < past; token++) {
        const float *state = states + token * width;
        float weight = mode == WEIGHTED_MEAN ? (float)(token + 1) : 1;
        if (mode == MAX && token > first) {
            for (size_t k = 0; k < width; k++) {
                pooled[k] = state[k] > pooled[k] ? state[k] : pooled[k];
            }
        } else {
            for (size_t k = 0; k < width; k++) pooled[k] += weight * state[k];
            total += weight;
        }
    }
    if (mode == MEAN_SQRT_LEN) total = __builtin_sqrtf(total);
    for (size_t k = 0; k < width; k++) pooled[k] /= total;
}

// Abramowitz and Stegun 7.1.26, as in numpy_ops.py.
static double gelu(double x) {
    static const double polynomial[] = {1.061405429, -1.453152027, 1.421413741, -0.284496736,
                                        0.254829592};
    double size = __builtin_fabs(x), t = 1 / (1 + size * 0.3275911 / __builtin_sqrt(2)), tail = 0;
    for (size_t k = 0; k < COUNT(polynomial); k++) tail = (tail + polynomial[k] / 2) * t;
    return (x + size) / 2 - size * tail * exponential(-x * x / 2);
}

static double activate(Activation activation, double x) {
    switch (activation) {
    case GELU:
    case GELU_ROUGH: return gelu(x);
    case GELU_TANH: return x * sigmoid(__builtin_sqrt(16 / TWO_PI) * (x + 0.044715 * x * x * x));
    case RELU: return x > 0 ? x : 0;
    case SILU: return x * sigmoid(x);
    case TANH: return 2 * sigmoid(2 * x) - 1;
    default: return x;
    }
}

double *apply_layer(Pool *pool, const Layer *layer, const double *inputs) {
    double *restrict outputs = NEW(pool, double, layer->outputs);
    if (!outputs) return NULL;
    for (size_t row = 0; row < layer->inputs; row++) {
        const float *weights = layer->weight + row * layer->outputs;
        for (size_t k = 0; k < layer->outputs; k++) outputs[k] += inputs[row] * weights[k];
    }
    for (size_t k = 0; k < layer->outputs; k++) {
        outputs[k] = activate(layer->activation, outputs[k] + layer->bias[k]);
    }
    return outputs;
}

void to_unit_length(double *vector, size_t size) {
    double squares = 0;
    for (size_t k = 0; k < size; k++) squares += vector[k] * vector[k];
    double length = squares > 1e-24 ? __builtin_sqrt(squares) : 1e-12;
    for (size_t k = 0; k < size; k++) vector[k] /= length;
}

// A window counts for as many tokens as it has, so the mean is that of all the tokens.
double *pooled_vector(Pool *pool, const Model *model, const Row *rows, size_t count) {
    const Pooling *pooling = &model->pooling;
    size_t size = model->encoder.width;
    double *vector = NEW(pool, double, size), total = 0;
    for (size_t at = 0; vector && at < count; at++) {
        double tokens = (double)(rows[at].count - first_pooled(&rows[at]));
        total += tokens;
        for (size_t k = 0; k < size; k++) {
            double own = rows[at].output[k];
            if (pooling->mode != MAX) {
                vector[k] += (own - vector[k]) * (tokens / total);
            } else if (!at || own > vector[k]) {
                vector[k] = own;
            }
        }
    }
    for (size_t at = 0; vector && at < pooling->dense_count; at++) {
        vector = apply_layer(pool, &pooling->dense[at], vector);
        size = pooling->dense[at].outputs;
    }
    if (vector && pooling->normalizes) to_unit_length(vector, size);
    return vector;
}
