// The vector layer on ARM64. scalar.h says what each function does.
#pragma once

#include <arm_neon.h>

#define LANES 4
#include "common.h"

#define INT8_OFFSET (-128)
#define WORDS_AT_ONCE 4
#define TILE_VECTORS 4
#define QUERY_ROWS 6

INLINE Floats muladd(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
INLINE Floats larger(Floats a, Floats b) { return vmaxq_f32(a, b); }
INLINE Floats smaller(Floats a, Floats b) { return vminq_f32(a, b); }
INLINE float sum_of(Floats x) { return vaddvq_f32(x); }
INLINE float largest_of(Floats x) { return vmaxvq_f32(x); }
INLINE Floats from_ints(Words x) { return vcvtq_f32_s32((int32x4_t)x); }
INLINE Words to_ints(Floats x) { return (Words)vcvtnq_s32_f32(x); }
INLINE Floats floor_of(Floats x) { return vrndmq_f32(x); }

INLINE Words load_int8(const int8_t *from) {
    typedef uint32_t UnalignedWord __attribute__((aligned(1))); // a row may start at any byte
    int8x8_t bytes = (int8x8_t)vdup_n_u32(*(const UnalignedWord *)from);
    return (Words)vmovl_s16(vget_low_s16(vmovl_s8(bytes)));
}

INLINE Words narrow(const Words x[4]) {
    return (Words)vuzp1q_u8((uint8x16_t)vuzp1q_u16((uint16x8_t)x[0], (uint16x8_t)x[1]),
                            (uint8x16_t)vuzp1q_u16((uint16x8_t)x[2], (uint16x8_t)x[3]));
}

// Widening products take half a vector, so each word's first half goes in the vector's first half.
INLINE int in_halves(Kind kind) {
#ifdef SUMS_PAIRS_IN_16_BITS
    return kind != FLOAT32;
#else
    return kind == INT16;
#endif
}

INLINE Words halves(Words x) {
    uint16x8_t y = (uint16x8_t)x;
    return (Words)__builtin_shufflevector(y, y, 0, 2, 4, 6, 1, 3, 5, 7);
}

INLINE void before_word(void) {}

// One load serves four words, since the instructions can take an operand from a lane.
INLINE Words operand(Kind kind, const uint32_t *row, size_t word) {
    Words four = (Words)vld1q_u32(row);
    if (kind != INT8 || !in_halves(kind)) return four;
    __asm__("" : "+w"(four)); // or the compiler builds the vector piece by piece
    uint16_t low = ((uint16x8_t)four)[2 * word], high = ((uint16x8_t)four)[2 * word + 1];
    return (Words)(uint16x8_t){low, low, low, low, high, high, high, high};
}

INLINE void arrange(Kind kind, Words *first, Words *second) {
    if (in_halves(kind)) *first = halves(*first), *second = halves(*second);
#ifdef I8MM
    if (kind == INT8) { // eight weights of two columns to a vector
        Words left = vzip1q_u32(*first, *second);
        *second = vzip2q_u32(*first, *second);
        *first = left;
    }
#endif
}

// In assembly, because the compiler moves the sums from register to register, and spills them.
INLINE Words dot(Kind kind, Words sum, Words x, size_t word, Words weights) {
    if (kind == FLOAT32) {
        __asm__("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(sum) : "w"(weights), "w"(x), "i"(word));
    } else if (kind == INT16) {
        __asm__("smlal %0.4s, %1.4h, %2.h[%3]" : "+w"(sum) : "w"(weights), "x"(x), "i"(2 * word));
        __asm__("smlal2 %0.4s, %1.8h, %2.h[%3]"
                : "+w"(sum)
                : "w"(weights), "x"(x), "i"(2 * word + 1));
    } else {
#ifndef SUMS_PAIRS_IN_16_BITS
        __asm__("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sum) : "w"(weights), "w"(x), "i"(word));
#endif
    }
    return sum;
}

#ifdef SUMS_PAIRS_IN_16_BITS
// A whole row of an int8 tile, ordered so that a core that runs in order waits for no result.
#define HAS_DOT_ROW
INLINE void dot_row(Words *sums, Words x, const Words *weights) {
    Words products[TILE_VECTORS];
    UNROLLED(v, TILE_VECTORS) {
        __asm__ volatile("smull %0.8h, %1.8b, %2.8b" : "=w"(products[v]) : "w"(weights[v]), "w"(x));
    }
    UNROLLED(v, TILE_VECTORS) {
        __asm__ volatile("smlal2 %0.8h, %1.16b, %2.16b"
                         : "+w"(products[v])
                         : "w"(weights[v]), "w"(x));
    }
    UNROLLED(v, TILE_VECTORS)
        __asm__ volatile("sadalp %0.4s, %1.8h" : "+w"(sums[v]) : "w"(products[v]));
}
#endif
