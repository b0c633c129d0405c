// AVX2's int8 loop. Its multiplier sums two products in 16 bits, and needs a second multiplication
// to widen them. Here two words share that one, which saves a quarter of the multiplications.
//
// That is exact only if no input can overflow their sum. So at load, each word of a panel is given
// a partner whose weights allow it. About nine in ten find one.
#pragma once

// Once so many words lack a partner, the rest stay single. Windows would call its C library for a
// stack frame of over 4 kB.
enum { MOST_WAITING = 28 };

// For each 16-bit lane of a word: the sum of its positive weights, and of its negative ones.
typedef struct {
    __m256i positive, negative;
} Reach;

INLINE Reach reach_of(const Words *word) {
    __m256i ones = _mm256_set1_epi8(1), positive[2], negative[2];
    UNROLLED(v, 2) {
        __m256i above = _mm256_max_epi8((__m256i)word[v], _mm256_setzero_si256());
        positive[v] = _mm256_maddubs_epi16(above, ones);
        negative[v] = _mm256_maddubs_epi16(_mm256_sub_epi8(above, (__m256i)word[v]), ones);
    }
    return (Reach){_mm256_packus_epi16(positive[0], positive[1]),
                   _mm256_packus_epi16(negative[0], negative[1])};
}

// Inputs go up to 255, so weights of either sign may add up to 128.
INLINE bool fit_together(Reach a, Reach b) {
    __m256i most = _mm256_max_epu8(_mm256_adds_epu8(a.positive, b.positive),
                                   _mm256_adds_epu8(a.negative, b.negative));
    return !_mm256_movemask_epi8(_mm256_subs_epu8(most, _mm256_set1_epi8(1)));
}

typedef struct {
    Reach reach;
    Words weights[2];
} Waiting;

// Sort a panel: the pairs, then the other words. `order` gets the number of paired words, and then
// the place that each word came from.
OUTLINE void pair_words(Words *panel, size_t depth, uint16_t *order) {
    Waiting waiting[MOST_WAITING];
    uint16_t places[MOST_WAITING], *from = order + 1;
    size_t count = 0, word = 0;
    Words *to = panel;
    for (; word < depth && count < MOST_WAITING; word++) {
        Waiting own = {reach_of(panel + 2 * word), {panel[2 * word], panel[2 * word + 1]}};
        size_t at = 0;
        while (at < count && !fit_together(own.reach, waiting[at].reach)) at++;
        if (at == count) {
            waiting[count] = own, places[count++] = (uint16_t)word;
            continue;
        }
        UNROLLED(v, 2) to[v] = waiting[at].weights[v], to[2 + v] = own.weights[v];
        to += 4, *from++ = places[at], *from++ = (uint16_t)word;
        count--;
        waiting[at] = waiting[count], places[at] = places[count];
    }
    *order = (uint16_t)(word - count);
    for (size_t at = 0; at < count; at++) {
        UNROLLED(v, 2) *to++ = waiting[at].weights[v];
        *from++ = places[at];
    }
    while (word < depth) *from++ = (uint16_t)word++;
}

// Words `i` and `j` of a row, times two words of weights whose first vector is `first`.
// In assembly, because it needs every register and so reads the other three from memory.
INLINE void dot_pair(Words sums[2], const uint32_t *row, size_t i, size_t j, Words first,
                     const Words *weights) {
    Words x, y, t, u;
    __asm__("vpbroadcastd (%[row],%[i],4), %[x]; vpbroadcastd (%[row],%[j],4), %[y];"
            "vpmaddubsw %[first], %[x], %[t]; vpmaddubsw 64(%[weights]), %[y], %[u];"
            "vpmaddubsw 32(%[weights]), %[x], %[x]; vpmaddubsw 96(%[weights]), %[y], %[y];"
            "vpaddw %[u], %[t], %[t]; vpaddw %[y], %[x], %[x];"
            "vpmaddwd %[ones], %[t], %[t]; vpmaddwd %[ones], %[x], %[x];"
            "vpaddd %[t], %[left], %[left]; vpaddd %[x], %[right], %[right]"
            : [left] "+x"(sums[0]), [right] "+x"(sums[1]), [x] "=&x"(x), [y] "=&x"(y), [t] "=&x"(t),
              [u] "=&x"(u)
            : [row] "r"(row), [i] "r"(i), [j] "r"(j), [first] "x"(first), [weights] "r"(weights),
              [ones] "x"((Words){0} + 0x10001));
}

INLINE void multiply_int8(size_t rows, Tile tile, Words *sums) {
    Words totals[TILE_ROWS][2];
    const uint32_t *inputs[TILE_ROWS];
    UNROLLED(r, rows) {
        UNROLLED(v, 2) totals[r][v] = (Words){0};
        inputs[r] = (const uint32_t *)(tile.rows + r * tile.stride);
        __asm__("" : "+r"(inputs[r]));
    }
    const uint16_t *word = tile.order + 1, *end = word + tile.depth;
    const uint16_t *singles = word + *tile.order - *tile.order % WORDS_AT_ONCE;
    while (word < singles) {
        prefetch_ahead(&tile);
        UNROLLED(half, WORDS_AT_ONCE / 2) {
            before_word();
            UNROLLED(r, rows)
                dot_pair(totals[r], inputs[r], word[0], word[1], *tile.panel, tile.panel);
            word += 2, tile.panel += 4;
        }
    }
    while (word < end) {
        prefetch_ahead(&tile);
#pragma GCC unroll 1
        for (size_t k = 0; k < WORDS_AT_ONCE; k++, word++, tile.panel += 2) {
            UNROLLED(r, rows) {
                Words x = operand(INT8, inputs[r], *word);
                UNROLLED(v, 2) totals[r][v] = dot(INT8, totals[r][v], x, 0, tile.panel[v]);
            }
        }
    }
    UNROLLED(r, rows)
        UNROLLED(v, 2) sums[2 * r + v] = totals[r][v];
}
