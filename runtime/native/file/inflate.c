// Deflate's decoder, after RFC 1951.
#include "file.h"

enum { LONGEST_CODE = 15, END_OF_BLOCK = 256, LITERAL_CODES = 288, DISTANCE_CODES = 32 };

// For each value of the next `bits` bits: a symbol times 16, plus its code's length. 0 is no code.
typedef struct {
    unsigned bits;
    uint16_t entries[1 << LONGEST_CODE];
} Huffman;

typedef struct {
    Bytes in;
    size_t read; // it passes the end by the few bytes that are only looked at
    uint64_t held;
    unsigned held_bits;
    uint8_t *out;
    size_t written, size;
    bool is_broken;
    Huffman literals, distances;
} Inflater;

static unsigned peek_bits(Inflater *z, unsigned count) {
    for (; z->held_bits < count; z->held_bits += 8, z->read++) {
        z->held |= (uint64_t)(z->read < z->in.size ? z->in.at[z->read] : 0) << z->held_bits;
        if (z->read > z->in.size + 2) z->is_broken = true;
    }
    return (unsigned)z->held & ((1U << count) - 1);
}

static unsigned take_bits(Inflater *z, unsigned count) {
    unsigned value = peek_bits(z, count);
    z->held >>= count;
    z->held_bits -= count;
    return value;
}

static unsigned take_symbol(Inflater *z, const Huffman *code) {
    unsigned entry = code->entries[peek_bits(z, code->bits)];
    if (!entry) z->is_broken = true;
    take_bits(z, entry % 16);
    return entry / 16;
}

// Codes are handed out by length and then by symbol, and are read last bit first.
static void build_code(Huffman *code, const uint8_t *lengths, unsigned count) {
    code->bits = 0;
    for (unsigned symbol = 0; symbol < count; symbol++) {
        if (lengths[symbol] > code->bits) code->bits = lengths[symbol];
    }
    unsigned size = 1U << code->bits, next = 0;
    for (unsigned at = 0; at < size; at++) code->entries[at] = 0;
    for (unsigned length = 1; length <= code->bits; length++, next *= 2) {
        for (unsigned symbol = 0; symbol < count && next < 1U << length; symbol++) {
            if (lengths[symbol] != length) continue;
            unsigned at = 0;
            for (unsigned bit = 0; bit < length; bit++) at = at << 1 | (next >> bit & 1);
            for (; at < size; at += 1U << length) {
                code->entries[at] = (uint16_t)(symbol * 16 + length);
            }
            next++;
        }
    }
}

static void use_fixed_codes(Inflater *z) {
    uint8_t lengths[LITERAL_CODES];
    for (unsigned symbol = 0; symbol < LITERAL_CODES; symbol++) {
        lengths[symbol] = (uint8_t)(8 + (symbol >= 144) - 2 * (symbol >= 256) + (symbol >= 280));
    }
    build_code(&z->literals, lengths, LITERAL_CODES);
    for (unsigned symbol = 0; symbol < DISTANCE_CODES; symbol++) lengths[symbol] = 5;
    build_code(&z->distances, lengths, DISTANCE_CODES);
}

static void read_codes(Inflater *z) {
    static const uint8_t order[] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                    11, 4,  12, 3, 13, 2, 14, 1, 15};
    uint8_t lengths[LITERAL_CODES + DISTANCE_CODES] = {0};
    unsigned literals = 257 + take_bits(z, 5);
    unsigned total = literals + 1 + take_bits(z, 5);
    for (unsigned k = 0, count = 4 + take_bits(z, 4); k < count; k++) {
        lengths[order[k]] = (uint8_t)take_bits(z, 3);
    }
    build_code(&z->distances, lengths, sizeof order); // for now, the code of the lengths
    for (unsigned at = 0; at < total && !z->is_broken;) {
        unsigned length = take_symbol(z, &z->distances), times = 1;
        if (length == 16) {
            z->is_broken |= at == 0;
            length = at ? lengths[at - 1] : 0, times = 3 + take_bits(z, 2);
        } else if (length > 16) {
            times = length == 17 ? 3 + take_bits(z, 3) : 11 + take_bits(z, 7), length = 0;
        }
        for (; times && at < total; times--) lengths[at++] = (uint8_t)length;
    }
    build_code(&z->literals, lengths, literals);
    build_code(&z->distances, lengths + literals, total - literals);
}

// The first symbols stand for themselves. Each later `group` of them has one more extra bit.
static size_t with_extra_bits(Inflater *z, unsigned symbol, unsigned group) {
    if (symbol < group) return symbol;
    unsigned extra = symbol / group - 1;
    return ((size_t)(group + symbol % group) << extra) + take_bits(z, extra);
}

static void write_byte(Inflater *z, unsigned byte) {
    z->is_broken |= z->written == z->size;
    if (!z->is_broken) z->out[z->written++] = (uint8_t)byte;
}

static void inflate_block(Inflater *z) {
    for (unsigned symbol; (symbol = take_symbol(z, &z->literals)) != END_OF_BLOCK;) {
        if (symbol < END_OF_BLOCK) {
            write_byte(z, symbol);
        } else {
            size_t length = symbol == 285 ? 258 : 3 + with_extra_bits(z, symbol - 257, 4);
            size_t distance = 1 + with_extra_bits(z, take_symbol(z, &z->distances), 2);
            z->is_broken |= distance > z->written || length > z->size - z->written;
            if (z->is_broken) return;
            uint8_t *to = z->out + z->written;
            for (z->written += length; length; length--, to++) *to = *(to - distance);
        }
        if (z->is_broken) return;
    }
}

static void copy_block(Inflater *z) {
    take_bits(z, z->held_bits % 8);
    unsigned length = take_bits(z, 16);
    z->is_broken |= (length ^ take_bits(z, 16)) != 0xffff;
    while (length-- && !z->is_broken) write_byte(z, take_bits(z, 8));
}

const uint8_t *inflate(Pool *pool, Bytes deflated, size_t size) {
    SCRATCH(scratch, pool->call);
    Inflater *z = NEW(&scratch, Inflater, 1);
    uint8_t *out = take(pool, size, 1);
    if (!z || !out) return NULL;
    z->in = deflated, z->out = out, z->size = size;
    for (bool is_last = false; !is_last && !z->is_broken;) {
        is_last = take_bits(z, 1);
        unsigned kind = take_bits(z, 2);
        z->is_broken |= kind == 3;
        if (kind == 0) copy_block(z);
        if (kind == 1) use_fixed_codes(z);
        if (kind == 2) read_codes(z);
        if (kind != 0) inflate_block(z);
    }
    return z->is_broken || z->written < size ? NULL : z->out;
}
