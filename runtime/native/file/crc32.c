// Zip's CRC-32. Every weight goes through it at each start, so it has the processor's help.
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

#if defined __x86_64__

static bool has_crc_instructions(const System *system) {
    (void)system;
    uint32_t eax, ebx, ecx, edx;
    __asm__("cpuid" : "=a"(eax), "=b"(ebx), "=c"(ecx), "=d"(edx) : "a"(1), "c"(0));
    return ecx & 1U << 1; // PCLMULQDQ
}

typedef uint64_t Pair __attribute__((vector_size(16)));

// Multiplying 16 bytes by x^512, modulo the polynomial, moves them 64 bytes on and keeps the
// remainder. So everything is folded onto the last 64 bytes, and the table does those.
static uint32_t by_instructions(const Crc *crc, uint32_t state, const uint8_t *bytes, size_t size) {
    const Pair powers = {0x154442bd4, 0x1c6e41596}; // of x, to 544 and 480, with bits reversed
    Pair sums[4];
    copy_bytes(sums, bytes, sizeof sums);
    sums[0][0] ^= state;
    for (bytes += 64, size -= 64; size >= 64; bytes += 64, size -= 64) {
#pragma GCC unroll 4
        for (size_t k = 0; k < 4; k++) {
            Pair low = sums[k], high = sums[k], next;
            __asm__("pclmulqdq $0x00, %1, %0" : "+x"(low) : "x"(powers));
            __asm__("pclmulqdq $0x11, %1, %0" : "+x"(high) : "x"(powers));
            copy_bytes(&next, bytes + 16 * k, sizeof next);
            sums[k] = low ^ high ^ next;
        }
    }
    const Pair folded[4] = {sums[0], sums[1], sums[2], sums[3]};
    return by_table(crc, by_table(crc, 0, (const uint8_t *)folded, sizeof folded), bytes, size);
}

#elif defined __aarch64__

// Every processor with the dot product is of a version that requires them.
static bool has_crc_instructions(const System *system) { return system->has_sdot(); }

static uint32_t by_instructions(const Crc *crc, uint32_t state, const uint8_t *bytes, size_t size) {
    for (; size >= 8; bytes += 8, size -= 8) {
        uint64_t word;
        copy_bytes(&word, bytes, 8);
        __asm__(".arch_extension crc\n\tcrc32x %w0, %w0, %x1" : "+r"(state) : "r"(word));
    }
    return by_table(crc, state, bytes, size);
}

#else
#define has_crc_instructions(system) ((void)(system), false)
#define by_instructions by_table
#endif

void prepare_crc(Crc *crc, const System *system) {
    crc->is_fast = has_crc_instructions(system);
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t state = byte;
        for (size_t bit = 1; bit <= 64; bit++) {
            state = state >> 1 ^ (state & 1 ? POLYNOMIAL : 0);
            if (bit % 8 == 0) crc->table[bit / 8 - 1][byte] = state;
        }
    }
}

uint32_t crc32_of(const Crc *crc, uint32_t so_far, Bytes bytes) {
    if (crc->is_fast && bytes.size >= 64) {
        return ~by_instructions(crc, ~so_far, bytes.at, bytes.size);
    }
    return ~by_table(crc, ~so_far, bytes.at, bytes.size);
}
