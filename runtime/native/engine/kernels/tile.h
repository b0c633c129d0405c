// The inner loop of every matmul: a few rows times a panel of columns, in registers.
#pragma once

enum { MOST_ROWS = 8, MOST_VECTORS = 4 };

// A core reads memory a fifth faster from several pages at once than from one.
enum { STREAMS = 4 };

typedef struct {
    const char *rows;
    size_t stride;
    const Words *panel; // [depth][vectors]
    size_t depth;       // in words, a multiple of WORDS_AT_ONCE
    // What to bring into the cache meanwhile, and how far each stream moves in a turn of the loop.
    uintptr_t ahead, ahead_step;
    const uint16_t *order; // see paired.h
} Tile;

INLINE void prefetch(uintptr_t address) {
    __builtin_prefetch((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr)
}

// Each line is asked for once, since a prefetch costs about as much as three products.
INLINE void prefetch_ahead(Tile *tile) {
    size_t part = tile->depth * TILE_VECTORS * sizeof(Words) / STREAMS;
    uintptr_t line = round_up(tile->ahead, LINE);
    for (tile->ahead += tile->ahead_step; line < tile->ahead; line += LINE) {
        UNROLLED(stream, STREAMS) prefetch(line + stream * part);
    }
}

// All arguments but the last three are constants. `sums` has `sums_stride` vectors to a row.
INLINE void multiply(Kind kind, size_t rows, size_t vectors, int prefetches, Tile tile, Words *sums,
                     size_t sums_stride) {
    Words totals[MOST_ROWS][MOST_VECTORS];
    const uint32_t *inputs[MOST_ROWS];
    UNROLLED(r, rows) {
        UNROLLED(v, vectors) totals[r][v] = (Words){0};
        inputs[r] = (const uint32_t *)(tile.rows + r * tile.stride);
        __asm__("" : "+r"(inputs[r])); // or the loop works out each address from the one before
    }
    for (size_t k = 0; k < tile.depth; k += WORDS_AT_ONCE) {
        if (prefetches) prefetch_ahead(&tile);
        ALWAYS_UNROLLED(word, WORDS_AT_ONCE) { // ARM's instructions hold the word's number
            before_word();
            Words weights[MOST_VECTORS];
            UNROLLED(v, vectors) weights[v] = *tile.panel++;
            UNROLLED(r, rows) {
                Words x = operand(kind, inputs[r] + k, word);
#ifdef HAS_DOT_ROW
                if (kind == INT8) {
                    dot_row(totals[r], x, weights);
                    continue;
                }
#endif
                UNROLLED(v, vectors) totals[r][v] = dot(kind, totals[r][v], x, word, weights[v]);
            }
        }
    }
    UNROLLED(r, rows)
        UNROLLED(v, vectors) sums[r * sums_stride + v] = totals[r][v];
}

#ifdef I8MM
// One instruction multiplies two rows by two columns, eight deep. An odd row is paired with itself.
INLINE void multiply_int8(size_t rows, Tile tile, Words *sums) {
    int32x4_t totals[MOST_ROWS / 2][2][TILE_VECTORS];
    const size_t pairs = (rows + 1) / 2;
    UNROLLED(p, pairs)
        UNROLLED(h, 2)
            UNROLLED(v, TILE_VECTORS) totals[p][h][v] = vdupq_n_s32(0);
    for (size_t k = 0; k < tile.depth; k += 2) {
        if (k % WORDS_AT_ONCE == 0) prefetch_ahead(&tile);
        int8x16_t x[MOST_ROWS / 2];
        UNROLLED(p, pairs) {
            const int8_t *upper = (const int8_t *)tile.rows + 2 * p * tile.stride + 4 * k;
            const int8_t *lower = 2 * p + 1 < rows ? upper + tile.stride : upper;
            x[p] = vcombine_s8(vld1_s8(upper), vld1_s8(lower));
        }
        UNROLLED(h, 2)
            UNROLLED(v, TILE_VECTORS) {
                int8x16_t weights = (int8x16_t)*tile.panel++;
                UNROLLED(p, pairs) totals[p][h][v] = vmmlaq_s32(totals[p][h][v], x[p], weights);
            }
    }
    UNROLLED(r, rows)
        UNROLLED(v, TILE_VECTORS) {
            int64x2_t left = (int64x2_t)totals[r / 2][0][v], right = (int64x2_t)totals[r / 2][1][v];
            sums[r * TILE_VECTORS + v] =
                (Words)(r % 2 ? vzip2q_s64(left, right) : vzip1q_s64(left, right));
        }
}
#elif defined PAIRS_WORDS
#include "paired.h"
#else
INLINE void multiply_int8(size_t rows, Tile tile, Words *sums) {
    multiply(INT8, rows, TILE_VECTORS, 1, tile, sums, TILE_VECTORS);
}
#endif

INLINE Floats sum_as_floats(Kind kind, Words sum) {
    return kind == FLOAT32 ? as_floats(sum) : from_ints(sum);
}
