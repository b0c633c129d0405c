// Characters' properties, case folding and the normalization forms.
#include "text.h"

#include "../generated/characters.h"

// Hangul's syllables are numbered by their jamo: a leading one, a vowel, and a trailing one or 0.
enum { SYLLABLE = 0xac00, LEADING = 0x1100, VOWEL = 0x1161, TRAILING = 0x11a7 };
enum { LEADINGS = 19, VOWELS = 21, TRAILINGS = 28, SYLLABLES = LEADINGS * VOWELS * TRAILINGS };

const Properties *properties(Char c) {
    if (c < 128) return &RECORDS[c];
    size_t row = RECORD_PAGES[RECORD_PAGE_OF[c >> 9] << 6 | (c >> 3 & 63)];
    return &RECORDS[RECORD_ROWS[row << 3 | (c & 7)]];
}

Text shape_of(Pool *pool, Text text) {
    Char *shape = NEW(pool, Char, text.count);
    if (!shape) return TEXT(U"");
    for (size_t at = 0; at < text.count; at++) shape[at] = properties(text.at[at])->shape;
    return (Text){shape, text.count};
}

typedef struct {
    const uint32_t *entries;
    size_t count;
    const uint8_t *utf8;
} Mapping;

#define MAPPING(name) ((Mapping){name##_ENTRIES, COUNT(name##_ENTRIES) - 1, name##_UTF8})

static bool append_mapped(Chars *chars, Mapping mapping, Char c) {
    for (size_t low = 0, high = mapping.count; low < high;) {
        size_t middle = (low + high) / 2, start = entry_start(mapping.entries[middle]);
        if (entry_code(mapping.entries[middle]) == c) {
            append_utf8(chars, mapping.utf8 + start,
                        entry_start(mapping.entries[middle + 1]) - start);
            return true;
        }
        if (entry_code(mapping.entries[middle]) < c) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return false;
}

void append_casefolded(Chars *chars, Text text) {
    for (size_t at = 0; at < text.count; at++) {
        Char c = text.at[at];
        if (has(c, FOLDS_TO_SEVERAL)) {
            append_mapped(chars, MAPPING(FOLDS), c);
        } else {
            PUSH(chars, c + (Char)properties(c)->folded);
        }
    }
}

static bool is_known(Char c, Form form) { return !(form.as_tokenizer && has(c, TOKENIZER_LACKS)); }

static bool decomposes(Char c, Form form) {
    return has(c, form.is_compatible ? NFKD_CHANGES : NFD_CHANGES) && is_known(c, form);
}

static void append_decomposed(Chars *chars, Char c, Form form) {
    Char syllable = c - SYLLABLE;
    if (!decomposes(c, form)) {
        PUSH(chars, c);
    } else if (syllable < SYLLABLES) {
        PUSH(chars, LEADING + syllable / TRAILINGS / VOWELS);
        PUSH(chars, VOWEL + syllable / TRAILINGS % VOWELS);
        if (syllable % TRAILINGS) PUSH(chars, TRAILING + syllable % TRAILINGS);
    } else if (!(form.is_compatible && append_mapped(chars, MAPPING(COMPATIBLE), c))) {
        append_mapped(chars, MAPPING(CANONICAL), c);
    }
}

// Or 0.
static Char composition_of(Char first, Char second) {
    if (first - LEADING < LEADINGS && second - VOWEL < VOWELS) {
        return SYLLABLE + ((first - LEADING) * VOWELS + second - VOWEL) * TRAILINGS;
    }
    if (first - SYLLABLE < SYLLABLES && (first - SYLLABLE) % TRAILINGS == 0) {
        return second > TRAILING && second < TRAILING + TRAILINGS ? first + second - TRAILING : 0;
    }
    uint64_t key = (uint64_t)first << 21 | second;
    for (size_t low = 0, high = COUNT(COMPOSITIONS); low < high;) {
        size_t middle = (low + high) / 2;
        if (COMPOSITIONS[middle] >> 21 == key) return COMPOSITIONS[middle] & 0x1fffff;
        if (COMPOSITIONS[middle] >> 21 < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return 0;
}

// A character of the result, and how many of the original it uses up. See alignment.py.
typedef struct {
    Char c;
    uint32_t consumed;
    int combining_class;
} Letter;

typedef LIST(Letter) Letters;

static bool has_lower_class(const void *first, const void *second) {
    return ((const Letter *)first)->combining_class < ((const Letter *)second)->combining_class;
}

static void decompose(Letters *letters, Text text, Form form) {
    Chars parts = {.pool = letters->pool};
    if (!RESERVE(letters, text.count)) return;
    for (size_t at = 0; at < text.count; at++) {
        parts.count = 0;
        append_decomposed(&parts, text.at[at], form);
        for (size_t k = 0; k < parts.count; k++) {
            Char c = parts.at[k];
            PUSH(letters, {c, k == 0, is_known(c, form) ? properties(c)->combining_class : 0});
        }
    }
    for (size_t start = 0, end; start < letters->count; start = end + 1) {
        for (end = start; end < letters->count && letters->at[end].combining_class;) end++;
        sort(letters->pool->call, letters->at + start, end - start, sizeof(Letter),
             has_lower_class);
    }
}

static void compose(Letters *letters, Form form) {
    Letter *base = NULL;
    size_t count = 0;
    int last_class = -1;
    for (size_t at = 0; at < letters->count; at++) {
        Letter letter = letters->at[at];
        Char joint =
            base && last_class < letter.combining_class ? composition_of(base->c, letter.c) : 0;
        if (joint && is_known(joint, form)) {
            base->c = joint;
            base->consumed += letter.consumed;
            continue;
        }
        last_class = letter.combining_class ? letter.combining_class : -1;
        if (!letter.combining_class) base = &letters->at[count];
        letters->at[count++] = letter;
    }
    letters->count = count;
}

Tracked normalized(const Tracked *text, Form form) {
    if (is_ascii(chars_of(text))) return *text;
    SCRATCH(scratch, text->pool->call);
    Letters letters = {.pool = &scratch};
    decompose(&letters, chars_of(text), form);
    if (form.composes) compose(&letters, form);
    Tracked result = rewriting(text);
    for (size_t at = 0, used = 0; at < letters.count; used += letters.at[at++].consumed) {
        put(&result, letters.at[at].c,
            origin_at(text, letters.at[at].consumed ? used : minus(used, 1)));
    }
    return result;
}
