// What AVX2 and AVX-512 share: the integer products. They are in assembly because compilers copy
// the accumulators, or split the instruction in two.
#pragma once

#define INT8_OFFSET 0
#define WORDS_AT_ONCE 4
#define WIDEN edgebert_widen_avx2

// Or the compiler loads all four words first, and runs out of registers.
INLINE void before_word(void) { __asm__ volatile("" ::: "memory"); }

INLINE Words operand(Kind kind, const uint32_t *row, size_t word) {
    (void)kind;
    return (Words){0} + row[word];
}

INLINE void arrange(Kind kind, Words *first, Words *second) {
    (void)kind, (void)first, (void)second;
}

#if defined VNNI && defined EMULATE_VNNI

INLINE Words dot_integers(Kind kind, Words sum, Words x, Words weights) {
    typedef int32_t Ints VECTOR;
    if (kind == INT16) {
        UNROLLED(i, 2)
            sum += (Words)(((Ints)(x << 16 * i) >> 16) * ((Ints)(weights << 16 * i) >> 16));
    } else {
        UNROLLED(i, 4) sum += (x << 8 * i >> 24) * (Words)((Ints)(weights << 8 * i) >> 24);
    }
    return sum;
}

#elif defined VNNI // the prefix that chooses the instruction's encoding

INLINE Words dot_integers(Kind kind, Words sum, Words x, Words weights) {
    if (kind == INT16) {
        __asm__(VNNI "vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(weights));
    } else {
        __asm__(VNNI "vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(weights));
    }
    return sum;
}

#else

#define SUMS_PAIRS_IN_16_BITS
#define PRECISE_KIND INT16 // it takes no more multiplications than one term of int8

INLINE Words dot_integers(Kind kind, Words sum, Words x, Words weights) {
    Words products;
    if (kind == INT16) {
        __asm__("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0"
                : "+v"(sum), "=&v"(products)
                : "v"(x), "v"(weights));
    } else {
        __asm__("vpmaddubsw %3, %2, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"
                : "+v"(sum), "=&v"(products)
                : "v"(x), "v"(weights), "v"((Words){0} + 0x10001));
    }
    return sum;
}

#endif

INLINE Floats muladd(Floats a, Floats b, Floats c);

INLINE Words dot(Kind kind, Words sum, Words x, size_t word, Words weights) {
    (void)word;
    if (kind != FLOAT32) return dot_integers(kind, sum, x, weights);
    return as_words(muladd(as_floats(weights), as_floats(x), as_floats(sum)));
}
