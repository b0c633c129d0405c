// Zip's CRC-32. Every weight goes through it at each start, so it has to be fast.
#include "file.h"

#define POLYNOMIAL 0xedb88320U

static uint32_t by_table(const Crc *crc, uint32_t state, const uint8_t *bytes, size_t size) {
    for (; size >= 8; bytes += 8, size -= 8) {
        uint64_t word;
        copy_bytes(&word, bytes, 8);
        word ^= state;
        state = 0;
#pragma GCC unroll 8
        for (size_t k = 0; k < 8; k++) state ^= crc->table[7 - k][word >> 8 * k & 255];
    }
    for (; size; bytes++, size--) state = state >> 8 ^ crc->table[0][(state ^ *bytes) & 255];
    return state;
}

typedef uint64_t Pair __attribute__((vector_size(16), aligned(1), may_alias));

// The polynomial divides x^300 + x^155 + x^117 + x^89 + 1, and so that with x^128 in place of x. So
// 16 bytes can be dropped if they are added to those that lie 145, 183, 211 and 300 places on.
enum { REACH = 300, RUN = 1024 };

// Moves everything onto the last REACH places, and the table does those. There are more than that.
static uint32_t by_folding(const Crc *crc, uint32_t state, const Pair *pairs, size_t count) {
    // What the latest places held when they were dropped. The first place gets the state this way.
    Pair kept[REACH + RUN] = {{state}};
    Pair *const run = kept + REACH;
    for (size_t left = count - REACH, size; left; left -= size, pairs += size) {
        size = lesser(left, RUN);
        for (size_t at = 0; at < size; at++) {
            const Pair *far = kept + at;
            run[at] = pairs[at] ^ far[0] ^ far[89] ^ far[117] ^ far[155];
        }
        for (size_t at = 0; at < REACH; at++) kept[at] = kept[size + at];
    }
    for (size_t at = 0; at < REACH; at++) run[at] = (Pair){0};
    for (size_t at = 0; at < REACH; at++) {
        kept[at] ^= pairs[at] ^ kept[at + 89] ^ kept[at + 117] ^ kept[at + 155];
    }
    return by_table(crc, 0, (const uint8_t *)kept, REACH * sizeof(Pair));
}

void prepare_crc(Crc *crc) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t state = byte;
        for (size_t bit = 1; bit <= 64; bit++) {
            state = state >> 1 ^ (state & 1 ? POLYNOMIAL : 0);
            if (bit % 8 == 0) crc->table[bit / 8 - 1][byte] = state;
        }
    }
}

uint32_t crc32_of(const Crc *crc, uint32_t so_far, Bytes bytes) {
    size_t count = bytes.size / sizeof(Pair), folded = count > REACH ? count * sizeof(Pair) : 0;
    uint32_t state = folded ? by_folding(crc, ~so_far, (const Pair *)bytes.at, count) : ~so_far;
    return ~by_table(crc, state, bytes.at + folded, bytes.size - folded);
}
