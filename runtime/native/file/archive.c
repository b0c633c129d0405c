// Find a model file's members in its zip directory, and read them.
#include "file.h"

enum {
    END_RECORD = 22, // these are the fixed parts' sizes
    END_LOCATOR_64 = 20,
    END_RECORD_64 = 56,
    DIRECTORY_ENTRY = 46,
    LOCAL_HEADER = 30,
    LONGEST_COMMENT = 0xffff,
    LARGEST_DIRECTORY = 1 << 20,
    DEFLATED = 8,
};

bool fail_as_damaged(const Archive *archive, const char *cause) {
    return fail(archive->call, EDGEBERT_FILE_ERROR,
                "%s is damaged or cut short (%s). Copy it again, or convert the model again.",
                archive->source->name, cause);
}

static bool lies_within(const Source *source, uint64_t offset, uint64_t size) {
    return offset <= source->size && size <= source->size - offset;
}

bool read_source(const Source *source, uint64_t offset, size_t size, void *to) {
    if (!lies_within(source, offset, size)) return false;
    if (!source->bytes) return !size || source->read(source->file, offset, size, to);
    copy_bytes(to, source->bytes + offset, size);
    return true;
}

// Null if they cannot be read.
static const uint8_t *bytes_at(const Source *source, Pool *pool, uint64_t offset, uint64_t size) {
    if (!lies_within(source, offset, size) || size > LARGEST_SMALL_MEMBER) return NULL;
    uint8_t *bytes = take(pool, (size_t)size, 1);
    return bytes && read_source(source, offset, (size_t)size, bytes) ? bytes : NULL;
}

static bool begins_with(const uint8_t *bytes, size_t size, const char *start) {
    for (size_t k = 0; start[k]; k++) {
        if (k == size || bytes[k] != (uint8_t)start[k]) return false;
    }
    return true;
}

static bool is_name(Bytes name, const char *wanted) {
    return name.size == length_of(wanted) && begins_with(name.at, name.size, wanted);
}

static Bytes read_directory(const Source *source, Pool *pool) {
    size_t size = END_LOCATOR_64 + END_RECORD + LONGEST_COMMENT;
    if (source->size < size) size = (size_t)source->size;
    const uint8_t *tail = bytes_at(source, pool, source->size - size, size);
    if (!tail || size < END_RECORD) return (Bytes){0};
    const uint8_t *end = tail + size - END_RECORD;
    while (!begins_with(end, 4, "PK\5\6")) {
        if (end == tail) return (Bytes){0};
        end--;
    }
    uint64_t bytes = number_at(end + 12, 4), start = number_at(end + 16, 4);
    if (end - tail >= END_LOCATOR_64 && begins_with(end - END_LOCATOR_64, 4, "PK\6\7")) {
        end = bytes_at(source, pool, number_at(end - END_LOCATOR_64 + 8, 8), END_RECORD_64);
        if (!end) return (Bytes){0};
        bytes = number_at(end + 40, 8), start = number_at(end + 48, 8);
    }
    const uint8_t *directory =
        bytes > LARGEST_DIRECTORY ? NULL : bytes_at(source, pool, start, bytes);
    return (Bytes){directory, directory ? (size_t)bytes : 0};
}

// A size or an offset that does not fit 32 bits is in the extra field of type 1.
static void read_large_numbers(Member *member, Bytes extra) {
    uint64_t *numbers[] = {&member->size, &member->stored_size, &member->start};
    for (size_t at = 0, end; at + 4 <= extra.size; at = end) {
        end = lesser(at + 4 + (size_t)number_at(extra.at + at + 2, 2), extra.size);
        if (number_at(extra.at + at, 2) != 1) continue;
        at += 4;
        for (size_t k = 0; k < COUNT(numbers) && at + 8 <= end; k++) {
            if (*numbers[k] != UINT32_MAX) continue;
            *numbers[k] = number_at(extra.at + at, 8);
            at += 8;
        }
    }
}

static Member member_of(const Source *source, const uint8_t *entry, Bytes extra) {
    uint64_t method = number_at(entry + 10, 2);
    Member member = {.is_deflated = method == DEFLATED,
                     .crc = (uint32_t)number_at(entry + 16, 4),
                     .stored_size = number_at(entry + 20, 4),
                     .size = number_at(entry + 24, 4),
                     .start = number_at(entry + 42, 4)};
    read_large_numbers(&member, extra);
    uint8_t header[LOCAL_HEADER];
    if (!read_source(source, member.start, sizeof header, header)) return member;
    member.start += sizeof header + number_at(header + 26, 2) + number_at(header + 28, 2);
    member.is_there = lies_within(source, member.start, member.stored_size) &&
                      (member.is_deflated || (!method && member.size == member.stored_size));
    return member;
}

// Gives whether the directory is whole.
static bool find_members(Archive *archive, Bytes directory, bool *lists_tables) {
    size_t at = 0;
    while (directory.size - at >= DIRECTORY_ENTRY && begins_with(directory.at + at, 4, "PK\1\2")) {
        const uint8_t *entry = directory.at + at;
        size_t name_size = (size_t)number_at(entry + 28, 2);
        size_t extra_size = (size_t)number_at(entry + 30, 2);
        at += DIRECTORY_ENTRY + name_size + extra_size + (size_t)number_at(entry + 32, 2);
        if (at > directory.size) return false;
        Bytes name = {entry + DIRECTORY_ENTRY, name_size},
              extra = {name.at + name_size, extra_size};
        Member *member = NULL;
        if (is_name(name, "weights.bin")) member = &archive->weights;
        if (is_name(name, "tokenizer.bin")) member = &archive->tokenizer;
        if (is_name(name, "tables.bin")) member = &archive->tables, *lists_tables = true;
        if (member) *member = member_of(archive->source, entry, extra);
    }
    return at == directory.size;
}

static bool say_what_it_is(const Archive *archive) {
    const Source *source = archive->source;
    uint8_t start[64] = {0};
    read_source(source, 0, source->size < sizeof start ? (size_t)source->size : sizeof start,
                start);
    if (begins_with(start, sizeof start, "version https://git-lfs")) {
        return fail(archive->call, EDGEBERT_FILE_ERROR,
                    "%s is a Git LFS pointer, not the model itself. Run `git lfs pull`.",
                    source->name);
    }
    if (begins_with(start + LOCAL_HEADER, sizeof start - LOCAL_HEADER, "weights.bin")) {
        return fail_as_damaged(archive, "a part is missing");
    }
    return fail(archive->call, EDGEBERT_FILE_ERROR,
                "%s is not an edgebert model file. Make one with `edgebert convert SOURCE -o "
                "FILE`, where SOURCE is a Hub name or a checkpoint's folder.",
                source->name);
}

bool open_archive(Archive *archive, Call *call, const Source *source) {
    archive->call = call, archive->source = source;
    if (source->problem) {
        return fail(
            call, EDGEBERT_FILE_ERROR,
            "%s cannot be opened: %s. Give a file made by `edgebert convert SOURCE -o FILE`.",
            source->name, source->problem);
    }
    SCRATCH(scratch, call);
    bool lists_tables = false;
    if (!find_members(archive, read_directory(source, &scratch), &lists_tables) ||
        !archive->weights.is_there || archive->weights.is_deflated ||
        !archive->tokenizer.is_there || lists_tables != archive->tables.is_there) {
        return say_what_it_is(archive);
    }
    if (!lists_tables) {
        const char *path = is_named(source->name, UNNAMED) ? "FILE" : source->name;
        return fail(call, EDGEBERT_FILE_ERROR,
                    "%s is from an older edgebert, and lacks what this library needs. Add that "
                    "with: edgebert convert \"%s\" -o \"%s\" --as-is",
                    source->name, path, path);
    }
    prepare_crc(&archive->crc);
    return !failed(call);
}

Bytes read_member(const Archive *archive, Pool *pool, Member member) {
    const uint8_t *bytes = NULL;
    if (member.size <= LARGEST_SMALL_MEMBER) {
        bytes = bytes_at(archive->source, pool, member.start, member.stored_size);
    }
    if (bytes && member.is_deflated) {
        bytes = inflate(pool, (Bytes){bytes, (size_t)member.stored_size}, (size_t)member.size);
    }
    Bytes content = {bytes, (size_t)member.size};
    if (bytes && crc32_of(&archive->crc, 0, content) == member.crc) return content;
    fail_as_damaged(archive, "a checksum does not match");
    return (Bytes){0};
}

bool are_weights_intact(const Archive *archive, uint8_t *buffer) {
    const Source *source = archive->source;
    uint32_t crc = 0;
    for (uint64_t at = archive->weights.start, left = archive->weights.size; left;) {
        size_t size = left < CHECKED_AT_ONCE ? (size_t)left : CHECKED_AT_ONCE;
        if (!source->bytes && !read_source(source, at, size, buffer)) return false;
        crc = crc32_of(&archive->crc, crc,
                       (Bytes){source->bytes ? source->bytes + at : buffer, size});
        at += size, left -= size;
    }
    return crc == archive->weights.crc;
}
