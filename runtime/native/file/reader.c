// Read the words that edgebert_runtime/tables/words.py writes, and check each before it is used.
#include "file.h"

static uint64_t read_word(Reader *reader) {
    if (!require(reader, reader->rest.size >= 8)) return 0;
    reader->rest.at += 8, reader->rest.size -= 8;
    return number_at(reader->rest.at - 8, 8);
}

size_t read_number(Reader *reader, size_t least, size_t most) {
    uint64_t value = read_word(reader);
    return require(reader, least <= value && value <= most) ? (size_t)value : least;
}

bool read_flag(Reader *reader) { return read_number(reader, 0, 1); }

size_t read_count(Reader *reader) { return read_number(reader, 0, reader->rest.size / 8); }

double read_real(Reader *reader) {
    uint64_t bits = read_word(reader);
    double value;
    copy_bytes(&value, &bits, sizeof value);
    return require(reader, __builtin_isfinite(value)) ? value : 0;
}

Bytes read_blob(Reader *reader, size_t unit) {
    static const uint64_t nothing;
    size_t size = read_number(reader, 0, reader->rest.size), padded = (size + 7) / 8 * 8;
    if (!require(reader, padded <= reader->rest.size && size % unit == 0)) {
        return (Bytes){(const uint8_t *)&nothing, 0};
    }
    reader->rest.at += padded, reader->rest.size -= padded;
    return (Bytes){reader->rest.at - padded, size};
}

const char *read_string(Reader *reader) {
    Bytes blob = read_blob(reader, 1);
    bool is_valid = blob.size && !blob.at[blob.size - 1];
    for (size_t at = 0; is_valid && at < blob.size;) {
        is_valid = read_utf8(blob.at, blob.size, &at) != INVALID;
    }
    return require(reader, is_valid) ? (const char *)blob.at : "";
}
