// C strings and UTF-8.
#include "base.h"

size_t length_of(const char *string) {
    size_t length = 0;
    while (string[length]) length++;
    return length;
}

bool is_named(const char *name, const char *wanted) {
    while (*name && *name == *wanted) name++, wanted++;
    return *name == *wanted;
}

uint32_t read_utf8(const uint8_t *bytes, size_t size, size_t *at) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    uint32_t code = bytes[(*at)++];
    if (code < 0x80) return code;
    size_t more = (size_t)(code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
    if (!more || code >= 0xf8 || more > size - *at) return INVALID;
    code &= 0x3fU >> more;
    for (size_t k = 0; k < more; k++) {
        if ((bytes[*at + k] & 0xc0) != 0x80) return INVALID;
        code = code << 6 | (bytes[*at + k] & 0x3fU);
    }
    if (code < least[more] || code >= INVALID || (code >= 0xd800 && code < 0xe000)) return INVALID;
    *at += more;
    return code;
}

size_t write_utf8(uint32_t code, uint8_t bytes[4]) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    size_t more = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t k = more; k; k--, code >>= 6) bytes[k] = (uint8_t)(0x80 | (code & 0x3f));
    bytes[0] = (uint8_t)(leads[more] | code);
    return more + 1;
}
