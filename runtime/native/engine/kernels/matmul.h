// Quantized rows times a packed matrix. Scales, bias, activation and addend follow tile by tile.
//
// A matrix is a series of panels: [depth][TILE_VECTORS] words, then each column's floats.
// Where words are paired, each panel's order follows the last panel.
#pragma once

enum { PANEL = TILE_VECTORS * LANES, TURN_BYTES = 4 * PANEL * WORDS_AT_ONCE };

// For int16 and floats, which take more or fewer registers than int8 on some processors.
#ifndef WIDE_TILE_ROWS
#define WIDE_TILE_ROWS TILE_ROWS
#endif
#if WIDE_TILE_ROWS > TILE_ROWS
#define TALLEST WIDE_TILE_ROWS
#else
#define TALLEST TILE_ROWS
#endif

// The most that two neighbouring weights may add up to. The converter's quantizing allows for it.
#ifdef SUMS_PAIRS_IN_16_BITS
#define LARGEST_PAIR 128
#else
#define LARGEST_PAIR 256
#endif

typedef struct {
    Floats scale[TILE_VECTORS], bias[TILE_VECTORS], sum[TILE_VECTORS];
} PanelEnd;

// Where the order of the panel that starts at `column` lies in a matrix. Its sides are padded.
INLINE uint64_t order_offset(Kind kind, size_t inputs, size_t outputs, uint64_t column) {
    return (uint64_t)outputs * column_bytes(kind, inputs) +
           column / PANEL * (words_for(kind, inputs) + 1) * sizeof(uint16_t);
}

OUTLINE uint64_t packed_bytes_of(Kind kind, size_t inputs, size_t outputs) {
#ifdef PAIRS_WORDS
    if (kind == INT8) return order_offset(kind, inputs, outputs, outputs);
#endif
    return order_offset(kind, inputs, outputs, 0);
}

// Word `word` of a vector of columns, which start at element `first` of the matrix.
INLINE Words weight_word(Kind kind, const void *matrix, size_t first, size_t stride, size_t word,
                         Floats *sum, Floats *largest_pair) {
    const float *floats = (const float *)matrix + (kind == INT8 ? 0 : first);
    if (kind == FLOAT32) return as_words(load(floats + word * stride));
    if (kind == INT16) { // as quantize_int16 pairs them
        floats += (word / LANES * 2 * LANES + word % LANES) * stride;
        return pair(to_ints(load(floats)), to_ints(load(floats + LANES * stride)));
    }
    Words x[4];
    UNROLLED(i, 4) x[i] = load_int8((const int8_t *)matrix + first + (4 * word + i) * stride);
    Floats front = from_ints(x[0] + x[1]), back = from_ints(x[2] + x[3]);
    *sum += front + back;
    *largest_pair = larger(*largest_pair, larger(absolute(front), absolute(back)));
    return pair((x[0] & 255) | x[1] << 8, (x[2] & 255) | x[3] << 8);
}

INLINE float pack_as(Kind kind, Part part) {
    size_t depth = words_for(kind, part.inputs), start = words_for(kind, part.row);
    size_t bytes = column_bytes(kind, part.inputs);
    Floats largest_pair = {0};
    for (size_t column = 0; column < PADDING; column += LANES) {
        Words *panel = (Words *)(part.packed + (part.column + column / PANEL * PANEL) * bytes);
        PanelEnd *end = (PanelEnd *)(panel + depth * TILE_VECTORS);
        size_t v = column % PANEL / LANES;
        Floats sum = start ? end->sum[v] : splat(0);
        for (size_t word = 0; word < words_for(kind, PADDING); word += 2) {
            Words x[2];
            UNROLLED(i, 2) {
                x[i] = weight_word(kind, part.values, column, part.stride, word + i, &sum,
                                   &largest_pair);
            }
            arrange(kind, &x[0], &x[1]);
            UNROLLED(i, 2) panel[(start + word + i) * TILE_VECTORS + v] = x[i];
        }
        end->scale[v] = load(part.scale + column);
        end->bias[v] = load(part.bias + column);
        end->sum[v] = sum;
    }
    return largest_of(largest_pair);
}

OUTLINE bool pack(const Part *part) {
    float largest = part->kind == INT8 ? pack_as(INT8, *part) : pack_as(part->kind, *part);
#ifdef PAIRS_WORDS
    if (part->kind == INT8 && part->row + PADDING == part->inputs) { // these panels are whole
        for (size_t column = part->column; column < part->column + PADDING; column += PANEL) {
            char *order = part->packed + order_offset(INT8, part->inputs, part->outputs, column);
            pair_words((Words *)(part->packed + column * column_bytes(INT8, part->inputs)),
                       words_for(INT8, part->inputs), (uint16_t *)order);
        }
    }
#endif
    return largest <= LARGEST_PAIR;
}

INLINE void multiply_rows(Kind kind, size_t rows, const Tile *tile, Words *sums) {
    UNROLLED(r, TALLEST) {
        if (rows != r + 1) continue;
        if (kind == INT8) {
            if (r < TILE_ROWS) multiply_int8(r + 1, *tile, sums);
        } else if (r < WIDE_TILE_ROWS) {
            multiply(kind, r + 1, TILE_VECTORS, 1, *tile, sums, TILE_VECTORS);
        }
    }
}

#ifdef WIDENS_INT8
// An int8 panel as int16, for all of its tiles. Only WebAssembly does this, which has one thread.
OUTLINE const Words *widened(const Words *panel, size_t depth) {
    static Words wide[MOST_INPUTS / 2 * TILE_VECTORS];
    for (Words *to = wide; depth; depth--, panel += TILE_VECTORS) {
        UNROLLED(half, 2)
            UNROLLED(v, TILE_VECTORS) *to++ = widen(panel + v, half);
    }
    return wide;
}
#endif

OUTLINE void multiply_tile(Kind kind, size_t rows, const Tile *tile, Words *sums) {
#ifdef WIDENS_INT8
    if (kind != FLOAT32) kind = INT16;
#endif
    if (kind == FLOAT32) {
        multiply_rows(FLOAT32, rows, tile, sums);
    } else if (kind == INT16) {
        multiply_rows(INT16, rows, tile, sums);
    } else {
        multiply_rows(INT8, rows, tile, sums);
    }
}

INLINE Floats dequantize(Kind kind, Words sum, const char *row, Floats column_sum) {
    Header header = *(const Header *)row;
    return muladd(column_sum, splat(-header.zero), sum_as_floats(kind, sum)) * header.scale;
}

INLINE void finish(Kind kind, Activation activation, int gates, Block block, size_t column,
                   const Words *sums, PanelEnd end) {
    for (size_t row = block.first; row < block.past; row++) {
        const char *in = row_at(block.in, row);
        const float *addend = block.addend.stride ? row_at(block.addend, row) : NULL;
        Floats y[TILE_VECTORS];
        UNROLLED(v, TILE_VECTORS) y[v] = dequantize(kind, *sums++, in, end.sum[v]);
        if (kind == INT8_TWICE) {
            UNROLLED(v, TILE_VECTORS)
                y[v] += dequantize(kind, *sums++, in + block.in.stride / 2, end.sum[v]);
        }
        UNROLLED(v, TILE_VECTORS)
            y[v] = activate(activation, muladd(y[v], end.scale[v], end.bias[v]));
        if (addend && gates) {
            UNROLLED(v, TILE_VECTORS) y[v] *= load(addend + column + v * LANES);
        } else if (addend) {
            UNROLLED(v, TILE_VECTORS) y[v] += load(addend + column + v * LANES);
        }
        UNROLLED(v, TILE_VECTORS) store((float *)row_at(block.out, row) + column + v * LANES, y[v]);
    }
}

OUTLINE void matmul(const Step *step, const Block *block, size_t first, size_t past,
                    const char *next) {
    Kind kind = step->kind;
    Activation activation = step->activation;
    int gates = step->gates;
    size_t terms = kind == INT8_TWICE ? 2 : 1, rows = block->past - block->first;
    size_t tallest = kind == INT16 || kind == FLOAT32 ? WIDE_TILE_ROWS : TILE_ROWS / terms;
    size_t tiles = (rows + tallest - 1) / tallest;
    size_t height = rows / tiles, taller = rows % tiles, bytes = column_bytes(kind, step->inputs);
    Tile tile = {.stride = block->in.stride / terms,
                 .depth = words_for(kind, round_up(step->inputs, PADDING)),
                 .ahead_step = (TURN_BYTES / STREAMS + tiles - 1) / tiles};
    past = round_up(past, PADDING);
    for (size_t column = first; column < past; column += PANEL) {
        const char *panel = (const char *)step->weights + column * bytes;
        tile.panel = (const Words *)panel;
        const PanelEnd *end = (const PanelEnd *)(panel + PANEL * bytes) - 1;
#ifdef PAIRS_WORDS
        if (kind == INT8 || kind == INT8_TWICE) {
            size_t outputs = round_up(step->outputs, PADDING);
            tile.order = (const uint16_t *)((const char *)step->weights +
                                            order_offset(INT8, 4 * tile.depth, outputs, column));
            for (size_t k = 0; k < 2 * tile.depth; k += LINE)
                prefetch((uintptr_t)(tile.order + tile.depth) + k);
        }
#elif defined WIDENS_INT8
        if (kind == INT8 || kind == INT8_TWICE) {
            tile.depth = words_for(INT16, round_up(step->inputs, PADDING));
            tile.panel = widened(tile.panel, tile.depth / 2);
        }
#endif
        // Each tile fetches its share of the next panel, so reading overlaps the arithmetic.
        tile.ahead = (uintptr_t)(column + PANEL < past ? panel + PANEL * bytes : next);
        for (size_t k = 0; k < sizeof *end; k += LINE) prefetch((uintptr_t)end + k);
        Block part = *block;
        for (size_t t = 0; t < tiles; t++, part.first = part.past) {
            Words sums[TALLEST * TILE_VECTORS];
            part.past = part.first + height + (t < taller);
            tile.rows = (const char *)row_at(part.in, part.first) + LINE;
            multiply_tile(kind, (part.past - part.first) * terms, &tile, sums);
            tile.ahead += tile.ahead_step * tile.depth / WORDS_AT_ONCE;
            // The common cases get loops of their own.
            if (kind == INT8 && activation == IDENTITY) {
                finish(INT8, IDENTITY, gates, part, column, sums, *end);
            } else if (kind == INT8 && activation == GELU_ROUGH) {
                finish(INT8, GELU_ROUGH, gates, part, column, sums, *end);
            } else {
                finish(kind, activation, gates, part, column, sums, *end);
            }
        }
    }
}
