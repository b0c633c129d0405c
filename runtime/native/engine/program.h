// The format of a program, which engines/native/recorder.py writes. It holds no address, so model
// files store it as it is, and every version must stay readable. It is a series of 64-bit
// little-endian words:
//
//   PROGRAM_VERSION
//   the number of steps
//   the byte at which the constants start
//   the most tokens in a text
//   the first token's row in the table of positions
//   the id of a token that takes row 0 there and is not counted, or -1
//   the steps: each is an operation, then the operands that are listed below
//   the constants: small tables of relative positions
//
// Step n writes register n, counting from 1. `source` and `addend` are earlier registers, and an
// addend of 0 is none. A [tensor] is four words: its Kind, its offset in the weights, its rows and
// its columns. A vector has one column, and an absent tensor no rows. A {constant} is the same,
// with its offset among the constants, and has 64 bytes to spare after it.
#pragma once

enum { PROGRAM_VERSION = 1 };

typedef enum {
    LOOKUP,      // addend, Indices, [table], [a scale for each row, if it is int8]
    NORM,        // source, epsilon as a double, [weight], [bias]
    QUANTIZE,    // source, Kind, [SmoothQuant's scale], [its shift]
    FIRST_TOKEN, // source
    MEAN_TOKEN,  // source
    NEIGHBOURS,  // source, how many
    OUTPUT,      // source. It is the last step
    // A quantized source, Activation, addend, 1 to multiply by the addend instead,
    // the first column and the number of columns, [matrix], [scale], [bias]
    MATMUL,
    // source, heads, 1 for the first query alone, window or 0, the base of rotary positions as a
    // double or 0, and for relative positions {bias} or {rows}. See `Positions`. After {rows} that
    // are present come [their table], and its projections to keys and to queries. Each is 0, or 1
    // and then a QUANTIZE's operands from Kind on, and a MATMUL's from the first column on.
    ATTENTION,
    // Attention for the first query alone, with no positions, straight from the layer's input.
    // source, the register of that query, heads, a QUANTIZE's operands from Kind on, and a MATMUL's
    // from the first column on. Those columns give the values, and as many before them the keys.
    FOLDED_ATTENTION,
} Operation;

// What a LOOKUP finds its rows by.
typedef enum { WORD_IDS, POSITION_IDS, TYPE_IDS, INDEX_LISTS } Indices;

// How numbers are held. INT8_TWICE gives int8 weights an input of two int8 terms, for 16 bits.
// The last four are int8 that is stored in so many bits, for a [matrix] or a [table].
typedef enum { FLOAT32, FLOAT16, INT16, INT8, INT8_TWICE, INT32, INT3, INT4, INT5, INT6 } Kind;

// GELU_ROUGH is within 0.0002 of GELU, which quantizing to int8 hides.
typedef enum { IDENTITY, GELU, GELU_TANH, GELU_ROUGH, RELU, SILU, TANH } Activation;
