// What Python's str does, for arrays of code points.
#include "text.h"

OUT_OF_LINE Text slice(Text text, size_t start, size_t end) {
    end = lesser(end, text.count);
    return start < end ? (Text){text.at + start, end - start} : TEXT(U"");
}

OUT_OF_LINE void append(Chars *chars, Text text) {
    if (!text.count || !RESERVE(chars, text.count)) return;
    copy_bytes(chars->at + chars->count, text.at, text.count * sizeof(Char));
    chars->count += text.count;
}

Text copy_text(Pool *pool, Text text) {
    Chars copy = {.pool = pool};
    append(&copy, text);
    return text_of(copy);
}

void append_utf8(Chars *chars, const uint8_t *bytes, size_t size) {
    if (!RESERVE(chars, size)) return;
    for (size_t at = 0; at < size;) {
        Char c = bytes[at] < 0x80 ? bytes[at++] : read_utf8(bytes, size, &at);
        chars->at[chars->count++] = c == INVALID ? REPLACEMENT : c;
    }
}

Text from_string(Pool *pool, const char *string) {
    Chars chars = {.pool = pool};
    append_utf8(&chars, (const uint8_t *)string, length_of(string));
    return text_of(chars);
}

edgebert_text to_utf8(Pool *pool, Text text) {
    uint8_t unused[4];
    size_t size = 0;
    for (size_t at = 0; at < text.count; at++) size += write_utf8(text.at[at], unused);
    uint8_t *bytes = take(pool, size + 1, 1), *to = bytes;
    if (!bytes) return (edgebert_text){"", 0};
    for (size_t at = 0; at < text.count; at++) to += write_utf8(text.at[at], to);
    return (edgebert_text){(const char *)bytes, size};
}

static size_t common_length(Text first, Text second) {
    size_t at = 0;
    while (at < first.count && at < second.count && first.at[at] == second.at[at]) at++;
    return at;
}

OUT_OF_LINE bool equal(Text first, Text second) {
    return first.count == second.count && common_length(first, second) == first.count;
}

bool is_char(Text text, Char c) { return text.count == 1 && text.at[0] == c; }

bool precedes_text(Text first, Text second) {
    size_t at = common_length(first, second);
    return at < second.count && (at == first.count || first.at[at] < second.at[at]);
}

OUT_OF_LINE size_t index_of(Text text, Char c) {
    for (size_t at = 0; at < text.count; at++) {
        if (text.at[at] == c) return at;
    }
    return NONE;
}

size_t count_of(Text text, Char c) {
    size_t count = 0;
    for (size_t at = 0; at < text.count; at++) count += text.at[at] == c;
    return count;
}

Place stripped(Text text, Place place) {
    while (place.start < place.end && has(char_at(text, place.start), IS_SPACE)) place.start++;
    while (place.start < place.end && has(char_at(text, place.end - 1), IS_SPACE)) place.end--;
    return place;
}

bool split(Text text, Place *word) {
    size_t at = word->end;
    while (at < text.count && has(text.at[at], IS_SPACE)) at++;
    if (at >= text.count) return false;
    word->start = at;
    while (at < text.count && !has(text.at[at], IS_SPACE)) at++;
    word->end = at;
    return true;
}

bool is_ascii(Text text) {
    Char bits = 0;
    for (size_t at = 0; at < text.count; at++) bits |= text.at[at];
    return bits < 128;
}

static bool has_only_case(Text text, uint32_t wanted) {
    uint32_t cases = 0;
    for (size_t at = 0; at < text.count && !(cases & ~wanted); at++) {
        cases |= properties(text.at[at])->flags & (IS_LOWER | IS_UPPER | IS_TITLE);
    }
    return cases == wanted;
}

bool is_lower(Text text) { return has_only_case(text, IS_LOWER); }

bool is_upper(Text text) { return has_only_case(text, IS_UPPER); }

bool is_title(Text text) {
    bool has_case = false, follows_case = false;
    for (size_t at = 0; at < text.count; at++) {
        bool is_capital = has(text.at[at], IS_UPPER | IS_TITLE);
        bool is_cased = is_capital || has(text.at[at], IS_LOWER);
        if (is_cased && is_capital == follows_case) return false;
        follows_case = is_cased;
        has_case |= is_cased;
    }
    return has_case;
}

bool enlarge(Tracked *text, size_t room) {
    Char *memory = take(text->pool, room, sizeof *text->at + sizeof *text->origins);
    if (!memory) return false;
    copy_bytes(memory, text->at, text->count * sizeof *text->at);
    copy_bytes(memory + room, text->origins, text->count * sizeof *text->origins);
    text->at = memory, text->origins = memory + room, text->room = room;
    return true;
}

Tracked track(Pool *pool, Text text, size_t offset) {
    Tracked tracked = {.pool = pool, .end = offset + text.count};
    if (!enlarge(&tracked, text.count)) return tracked;
    copy_bytes(tracked.at, text.at, text.count * sizeof(Char));
    for (size_t at = 0; at < text.count; at++) tracked.origins[at] = (uint32_t)(offset + at);
    tracked.count = text.count;
    return tracked;
}

Tracked rewriting(const Tracked *from) {
    Tracked to = {.pool = from->pool, .end = from->end};
    enlarge(&to, from->count);
    return to;
}

void put_all(Tracked *to, Text text, size_t origin) {
    for (size_t at = 0; at < text.count; at++) put(to, text.at[at], origin);
}

void put_range(Tracked *to, const Tracked *from, size_t start, size_t end) {
    for (size_t at = start; at < lesser(end, from->count); at++) {
        put(to, from->at[at], from->origins[at]);
    }
}
