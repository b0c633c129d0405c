// The vector layer with one lane, in plain C. It says what every other layer computes.
#pragma once

#define LANES 1
#include "common.h"

// Added to the int8 inputs, which are signed where this is -128.
#define INT8_OFFSET 0
#define WORDS_AT_ONCE 1

// A hint to the compiler, before each word of the inner loop.
INLINE void before_word(void) {}

INLINE Floats muladd(Floats a, Floats b, Floats c) { return a * b + c; }
// A NaN in `b` comes through.
INLINE Floats larger(Floats a, Floats b) { return a > b ? a : b; }
INLINE Floats smaller(Floats a, Floats b) { return a < b ? a : b; }
INLINE float sum_of(Floats x) { return x; }
INLINE float largest_of(Floats x) { return x; }

INLINE Floats from_ints(Words x) { return (float)(int32_t)x; }
// To the nearest, below 2^22. A cast would be undefined for NaN.
INLINE Words to_ints(Floats x) { return as_words(x + 0x1.8p23F) - as_words(0x1.8p23F); }
INLINE Words load_int8(const int8_t *from) { return (uint32_t)(int32_t)*from; }

// The low bytes of all four vectors, in order.
INLINE Words narrow(const Words x[4]) {
    return (x[0] & 255) | (x[1] & 255) << 8 | (x[2] & 255) << 16 | x[3] << 24;
}

INLINE Floats floor_of(Floats x) {
    Floats nearest = from_ints(to_ints(x));
    return nearest > x ? nearest - 1 : nearest;
}

// Word `word` of a row of inputs, in every lane.
INLINE Words operand(Kind kind, const uint32_t *row, size_t word) {
    (void)kind;
    return row[word];
}

// Two successive vectors of weights, in the order that `dot` reads.
INLINE void arrange(Kind kind, Words *first, Words *second) {
    (void)kind, (void)first, (void)second;
}

// Add the products of each word's numbers to its lane. `x` is that word's operand.
INLINE Words dot(Kind kind, Words sum, Words x, size_t word, Words weights) {
    (void)word;
    if (kind == FLOAT32) return as_words(muladd(as_floats(weights), as_floats(x), as_floats(sum)));
    if (kind == INT16) {
        UNROLLED(i, 2) sum += (uint32_t)((int16_t)(x >> 16 * i) * (int16_t)(weights >> 16 * i));
    } else {
        UNROLLED(i, 4) sum += (uint32_t)((uint8_t)(x >> 8 * i) * (int8_t)(weights >> 8 * i));
    }
    return sum;
}
