// Widen weights of three to six bits to int8: edgebert_runtime/format/packed.py.
#include "kernels.h"

typedef uint64_t UnalignedWord __attribute__((aligned(1), may_alias));
// Compilers cut these in two where a register has 16 bytes.
typedef uint64_t Quad __attribute__((vector_size(32)));
typedef int16_t Shorts __attribute__((vector_size(32)));

static inline __attribute__((always_inline)) void
widen_group(const uint8_t *row, size_t bits, size_t columns, size_t group, int8_t *to) {
    const UnalignedWord *planes = (const UnalignedWord *)(row + groups_in(columns)) + group * bits;
    Quad codes[2] = {0};
    for (size_t bit = bits; bit--;) {
        Quad plane = ((Quad){0} + planes[bit]) >> (Quad){0, 1, 2, 3};
#pragma GCC unroll 2
        for (size_t k = 0; k < 2; k++) {
            codes[k] = (codes[k] + codes[k]) | (plane >> 4 * k & 0x0101010101010101);
        }
    }
#pragma GCC unroll 2
    for (size_t k = 0; k < 2; k++) {
        Shorts x[2] = {(Shorts)codes[k] & 255, (Shorts)codes[k] >> 8};
#pragma GCC unroll 2
        for (size_t i = 0; i < 2; i++) {
            Shorts even = (x[i] + x[i] + (int16_t)(1 - (1 << bits))) << (int)(6 - bits);
            Shorts level = (even * (80 + (3 * even * even >> 8)) + 32) >> 6;
            x[i] = level * (int16_t)row[group] + 128; // the value is its high byte
        }
        Shorts both = (x[0] >> 8 & 255) | (x[1] & -256);
        __builtin_memcpy(to + 32 * k, &both, 32);
    }
}

OUT_OF_LINE void edgebert_widen(const uint8_t *row, size_t bits, size_t columns, size_t first,
                                size_t past, int8_t *to) {
    for (; first < past; first++, to += GROUP) widen_group(row, bits, columns, first, to);
}

#if defined __x86_64__ && !defined PORTABLE_ONLY
__attribute__((target("avx2"))) void edgebert_widen_avx2(const uint8_t *row, size_t bits,
                                                         size_t columns, size_t first, size_t past,
                                                         int8_t *to) {
    for (; first < past; first++, to += GROUP) widen_group(row, bits, columns, first, to);
}
#endif

void edgebert_look_up_packed(const Step *step, size_t index, float scale, float *out) {
    size_t columns = step->outputs;
    const uint8_t *row =
        (const uint8_t *)step->weights + index * packed_row_bytes(step->bits, columns);
    for (size_t group = 0; group < groups_in(columns); group++, out += GROUP) {
        int8_t values[GROUP];
        edgebert_widen(row, step->bits, columns, group, group + 1, values);
#pragma GCC unroll 1
        for (size_t k = 0; k < GROUP; k++) out[k] = (float)values[k] * scale;
    }
}
