// The vector layer on WebAssembly. scalar.h says what each function does.
//
// The browser compiles it again. The tile's shape is the fastest in Chromium on x86.
#pragma once

#include <wasm_simd128.h>

#define TARGET
#define LANES 4
#include "common.h"

#define WORDS_AT_ONCE 2
#define TILE_ROWS 5
#define TILE_VECTORS 2
#define QUERY_ROWS 5

#define V128(x) ((v128_t)(x))

INLINE Floats muladd(Floats a, Floats b, Floats c) {
#ifdef WIDENS_INT8
    return a * b + c;
#else
    return (Floats)wasm_f32x4_relaxed_madd(V128(a), V128(b), V128(c));
#endif
}

INLINE Floats larger(Floats a, Floats b) { return (Floats)wasm_f32x4_pmax(V128(b), V128(a)); }
INLINE Floats smaller(Floats a, Floats b) { return (Floats)wasm_f32x4_pmin(V128(b), V128(a)); }
INLINE float sum_of(Floats x) { return (x[0] + x[2]) + (x[1] + x[3]); }

INLINE float largest_of(Floats x) {
    x = larger(x, __builtin_shufflevector(x, x, 2, 3, 0, 1));
    return larger(x, __builtin_shufflevector(x, x, 1, 0, 3, 2))[0];
}

INLINE Floats from_ints(Words x) { return (Floats)wasm_f32x4_convert_i32x4(V128(x)); }
INLINE Words to_ints(Floats x) { return as_words(x + 0x1.8p23F) - as_words(splat(0x1.8p23F)); }
INLINE Floats floor_of(Floats x) { return (Floats)wasm_f32x4_floor(V128(x)); }

INLINE Words load_int8(const int8_t *from) {
    return (Words)wasm_i32x4_extend_low_i16x8(
        wasm_i16x8_extend_low_i8x16(wasm_v128_load32_zero(from)));
}

INLINE Words to_int16(Words first, Words second) {
    return (Words)wasm_i16x8_narrow_i32x4(V128(first), V128(second));
}

INLINE void before_word(void) {}

INLINE Words operand(Kind kind, const uint32_t *row, size_t word) {
    (void)kind;
    return (Words){0} + row[word];
}

#ifdef WIDENS_INT8

#define INT8_OFFSET 0

// Each word's first half goes in the vector's first half, which `widen` makes a vector of its own.
INLINE void arrange(Kind kind, Words *first, Words *second) {
    if (kind != INT8) return;
    *first = (Words)wasm_i16x8_shuffle(V128(*first), V128(*first), 0, 2, 4, 6, 1, 3, 5, 7);
    *second = (Words)wasm_i16x8_shuffle(V128(*second), V128(*second), 0, 2, 4, 6, 1, 3, 5, 7);
}

INLINE Words widen(const Words *weights, size_t half) {
    return (Words)wasm_i16x8_load8x8((const char *)weights + 8 * half);
}

#else

// The dot product may read its inputs as unsigned, as on x86, or as signed, as on ARM. So we ask
// it.
INLINE float int8_offset(void) {
    int top_bit = -128;
    __asm__("" : "+r"(top_bit)); // or the compiler might answer in the browser's place
    v128_t sums = wasm_i32x4_relaxed_dot_i8x16_i7x16_add(
        wasm_i8x16_splat(1), wasm_i8x16_splat((int8_t)top_bit), wasm_i32x4_splat(0));
    return wasm_i32x4_extract_lane(sums, 0) < 0 ? -128 : 0;
}
#define INT8_OFFSET int8_offset()

INLINE Words narrow(const Words x[4]) {
    return (Words)wasm_i8x16_shuffle(V128(to_int16(x[0], x[1])), V128(to_int16(x[2], x[3])), 0, 2,
                                     4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
}

INLINE void arrange(Kind kind, Words *first, Words *second) {
    (void)kind, (void)first, (void)second;
}

#endif

INLINE Words dot(Kind kind, Words sum, Words x, size_t word, Words weights) {
    (void)word;
    if (kind == FLOAT32) return as_words(muladd(as_floats(weights), as_floats(x), as_floats(sum)));
#ifndef WIDENS_INT8
    if (kind == INT8)
        return (Words)wasm_i32x4_relaxed_dot_i8x16_i7x16_add(V128(weights), V128(x), V128(sum));
#endif
    return sum + (Words)wasm_i32x4_dot_i16x8(V128(x), V128(weights));
}
