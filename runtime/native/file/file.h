// Reading a model file. docs/file-format.md describes it.
#pragma once

#include "../base/base.h"

typedef struct {
    const uint8_t *at;
    size_t size;
} Bytes;

// ---- crc32.c ----

typedef struct {
    uint32_t table[8][256];
} Crc;

INTERNAL void prepare_crc(Crc *crc);
INTERNAL uint32_t crc32_of(const Crc *crc, uint32_t so_far, Bytes bytes);

// ---- inflate.c ----

// Exactly `size` bytes, or null. That is a failure of the call only if memory ran out.
INTERNAL const uint8_t *inflate(Pool *pool, Bytes deflated, size_t size);

// ---- archive.c ----

typedef struct {
    bool is_there, is_deflated;
    uint32_t crc;
    uint64_t start, stored_size, size;
} Member;

typedef struct {
    Call *call;
    const Source *source;
    Crc crc;
    Member weights, tokenizer, tables;
} Archive;

enum { LARGEST_SMALL_MEMBER = 256 << 20 };

INTERNAL bool open_archive(Archive *archive, Call *call, const Source *source);
INTERNAL bool fail_as_damaged(const Archive *archive, const char *cause);
// Copy from the source. It reports nothing to the call, so any thread may use it.
INTERNAL bool read_source(const Source *source, uint64_t offset, size_t size, void *to);
// Inflated and checked. It starts on a multiple of 8 bytes.
INTERNAL Bytes read_member(const Archive *archive, Pool *pool, Member member);

enum { CHECKED_AT_ONCE = 1 << 18 };
// `buffer` has room for so many bytes. Any thread may use it.
INTERNAL bool are_weights_intact(const Archive *archive, uint8_t *buffer);

// ---- reader.c: the words of edgebert_runtime/tables/ ----

// After a failure it gives only values that are in range: the least, an empty blob, or "".
typedef struct {
    const Archive *archive;
    Bytes rest;
} Reader;

static inline bool require(Reader *reader, bool holds) {
    if (!holds) fail_as_damaged(reader->archive, "its tables do not fit its content");
    return holds && !failed(reader->archive->call);
}

INTERNAL size_t read_number(Reader *reader, size_t least, size_t most);
INTERNAL bool read_flag(Reader *reader);
// Of things that each take at least a word, so that no count is larger than the file.
INTERNAL size_t read_count(Reader *reader);
INTERNAL double read_real(Reader *reader); // finite
// Its size is a multiple of `unit`, and it starts on a multiple of 8 bytes.
INTERNAL Bytes read_blob(Reader *reader, size_t unit);
INTERNAL const char *read_string(Reader *reader); // valid UTF-8
