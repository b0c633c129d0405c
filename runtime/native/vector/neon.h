// The vector layer on ARM64. scalar.h says what each function does.
#pragma once

#include <arm_neon.h>

#define LANES 4
#include "common.h"

#define INT8_OFFSET (-128)
#define WORDS_AT_ONCE 4
#define TILE_VECTORS 4
#define QUERY_ROWS 8

INLINE Floats muladd(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
INLINE Floats larger(Floats a, Floats b) { return vmaxq_f32(a, b); }
INLINE Floats smaller(Floats a, Floats b) { return vminq_f32(a, b); }
INLINE float sum_of(Floats x) { return vaddvq_f32(x); }
INLINE float largest_of(Floats x) { return vmaxvq_f32(x); }
INLINE Floats from_ints(Words x) { return vcvtq_f32_s32((int32x4_t)x); }
INLINE Words to_ints(Floats x) { return (Words)vcvtnq_s32_f32(x); }
INLINE Floats floor_of(Floats x) { return vrndmq_f32(x); }

INLINE Words load_int8(const int8_t *from) {
    int8x8_t bytes = (int8x8_t)vdup_n_u32(*(const uint32_t *)from);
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

INLINE void before_word(void) { __asm__ volatile(""); }

// One load serves four words, since the instructions can take an operand from a lane.
INLINE Words operand(Kind kind, const uint32_t *row, size_t word) {
    Words all = (Words){0} + ((Words)vld1q_u32(row))[word];
    return in_halves(kind) ? halves(all) : all;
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

INLINE Words dot(Kind kind, Words sum, Words x, Words weights) {
    if (kind == INT16) {
        int16x8_t a = (int16x8_t)x, b = (int16x8_t)weights;
        int32x4_t half = vmlal_n_s16((int32x4_t)sum, vget_low_s16(b), a[0]);
        return (Words)vmlal_high_n_s16(half, b, a[4]);
    }
    int8x16_t a = (int8x16_t)x, b = (int8x16_t)weights;
#ifdef SUMS_PAIRS_IN_16_BITS
    int16x8_t products = vmlal_high_s8(vmull_s8(vget_low_s8(b), vget_low_s8(a)), b, a);
    return (Words)vpadalq_s16((int32x4_t)sum, products);
#else
    return (Words)vdotq_s32((int32x4_t)sum, b, a);
#endif
}
