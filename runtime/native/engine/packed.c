// Widen weights of three to six bits to int8: edgebert_runtime/format/packed.py.
#include "kernels.h"

typedef uint64_t UnalignedWord __attribute__((aligned(1), may_alias));
typedef uint64_t Pair __attribute__((vector_size(16)));
typedef int16_t Shorts __attribute__((vector_size(16)));

static inline Shorts values_of(Shorts codes, int bits, int16_t scale) {
    Shorts even = (codes + codes + (int16_t)(1 - (1 << bits))) << (6 - bits);
    Shorts level = (even * (80 + (3 * even * even >> 8)) + 32) >> 6;
    return level * scale + 128; // the value is its high byte
}

OUT_OF_LINE static void widen_group(const uint8_t *row, size_t bits, size_t columns, size_t group,
                                    int8_t *to) {
    const UnalignedWord *planes = (const UnalignedWord *)(row + groups_in(columns)) + group * bits;
    Pair codes[4] = {0};
    for (size_t bit = bits; bit--;) {
        Pair plane = {planes[bit], planes[bit] >> 1};
#pragma GCC unroll 4
        for (size_t k = 0; k < 4; k++) {
            codes[k] = (codes[k] + codes[k]) | (plane >> 2 * k & 0x0101010101010101);
        }
    }
#pragma GCC unroll 4
    for (size_t k = 0; k < 4; k++) {
        Shorts low = values_of((Shorts)codes[k] & 255, (int)bits, row[group]);
        Shorts high = values_of((Shorts)codes[k] >> 8, (int)bits, row[group]);
        Pair both = (Pair)((low >> 8 & 255) | (high & -256));
        __builtin_memcpy(to + 16 * k, &both, 16);
    }
}

void edgebert_widen(const uint8_t *row, size_t bits, size_t columns, int8_t *to) {
    for (size_t group = 0; group < groups_in(columns); group++) {
        widen_group(row, bits, columns, group, to + group * GROUP);
    }
}

void edgebert_look_up_packed(const Step *step, size_t index, float scale, float *out) {
    size_t columns = step->outputs;
    const uint8_t *row =
        (const uint8_t *)step->weights + index * packed_row_bytes(step->bits, columns);
    for (size_t group = 0; group < groups_in(columns); group++, out += GROUP) {
        int8_t values[GROUP];
        widen_group(row, step->bits, columns, group, values);
#pragma GCC unroll 1
        for (size_t k = 0; k < GROUP; k++) out[k] = (float)values[k] * scale;
    }
}
