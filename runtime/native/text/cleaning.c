// Give a model text as its training data had it: cleaning.py.
#include "rules.h"

#include "../generated/references.h"

// A pass over a text, which copies nothing until it has something to replace.
typedef struct {
    Tracked *text;
    Text old;
    Tracked edited;
    size_t done;
} Edit;

static Edit start_edit(Tracked *text) { return (Edit){.text = text, .old = chars_of(text)}; }

static void edit(Edit *e, Place place, Text replacement) {
    if (!e->edited.pool) e->edited = rewriting(e->text);
    put_range(&e->edited, e->text, e->done, place.start);
    put_all(&e->edited, replacement, origin_at(e->text, place.start));
    e->done = place.end;
}

static void finish_edit(Edit *e) {
    if (!e->edited.pool) return;
    put_range(&e->edited, e->text, e->done, NONE);
    *e->text = e->edited;
}

enum { NO_NUMBER = INVALID + 1 };

// INVALID if it is past the last code point.
static Char parse_code(Text digits, Char base) {
    Char code = 0;
    for (size_t at = 0; at < digits.count; at++) {
        size_t digit =
            index_of(slice(TEXT(U"0123456789abcdef"), 0, base), in_lower_case(digits.at[at]));
        if (digit == NONE) return NO_NUMBER;
        code = (Char)lesser((size_t)code * base + digit, INVALID);
    }
    return digits.count ? code : NO_NUMBER;
}

static bool is_surrogate(Char code) { return code >= 0xd800 && code < 0xe000; }

// One \uXXXX, or two that are a pair of surrogates.
static Char from_units(Text escape) {
    Char first = parse_code(slice(escape, 2, 6), 16);
    if (escape.count == 6) return is_surrogate(first) ? REPLACEMENT : first;
    return 0x10000 + ((first & 0x3ff) << 10 | (parse_code(slice(escape, 8, 12), 16) & 0x3ff));
}

static int compare_reference(Text name, size_t number) {
    size_t start = entry_start(REFERENCE_ENTRIES[number]);
    size_t length = entry_start(REFERENCE_ENTRIES[number + 1]) - start;
    const uint8_t *known = REFERENCE_NAMES + start;
    for (size_t at = 0; at < lesser(length, name.count); at++) {
        if (name.at[at] != known[at]) return name.at[at] < known[at] ? -1 : 1;
    }
    return (name.count > length) - (name.count < length);
}

// What stands between "&" and ";". Gives 0 unless `html.unescape` makes one character of it.
static Char from_reference(Text name) {
    if (char_at(name, 0) == '#') {
        bool is_hex = in_lower_case(char_at(name, 1)) == 'x';
        Char code = parse_code(slice(name, 1 + is_hex, NONE), is_hex ? 16 : 10);
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the bound is checked here
        if (code < COUNT(LOW_REFERENCES)) return LOW_REFERENCES[code];
        if (code == INVALID || is_surrogate(code)) return REPLACEMENT;
        bool is_no_character =
            code == NO_NUMBER || (code & 0xfffe) == 0xfffe || (code >= 0xfdd0 && code < 0xfdf0);
        return is_no_character ? 0 : code;
    }
    for (size_t low = 0, high = COUNT(REFERENCE_ENTRIES) - 1; low < high;) {
        size_t middle = (low + high) / 2;
        int order = compare_reference(name, middle);
        if (!order) return entry_code(REFERENCE_ENTRIES[middle]);
        if (order > 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return 0;
}

// Backslash escapes as in JSON, and HTML's character references. A Windows path stays.
static void read_escapes(Edit *e) {
    if (index_of(e->old, '\\') == NONE && index_of(e->old, '&') == NONE) return;
    EACH_MATCH(found, RE_ESCAPE, e->old, 0) {
        Text escape = within(e->old, place_of(found));
        Char c = 0;
        if (found.has_group) {
            c = from_units(escape);
        } else if (escape.at[0] == '\\') {
            c = char_at(TEXT(ESCAPED_TO), index_of(TEXT(ESCAPED_FROM), escape.at[1]));
        } else if (escape.at[0] == '&') {
            c = from_reference(slice(escape, 1, escape.count - 1));
        }
        if (c || found.has_group) edit(e, place_of(found), (Text){&c, 1});
    }
}

static void edit_to_form(Edit *e, Place place, Form form) {
    SCRATCH(scratch, e->text->pool->call);
    Tracked typed = track(&scratch, within(e->old, place), 0), normal = normalized(&typed, form);
    if (!equal(chars_of(&normal), within(e->old, place))) edit(e, place, chars_of(&normal));
}

static void read_variants(Edit *e) {
    EACH_MATCH(found, RE_VARIANT, e->old, 0) {
        edit_to_form(e, place_of(found), (Form){.is_compatible = true, .composes = true});
    }
}

static void compose_clusters(Edit *e) {
    Text shape = shape_of(e->text->pool, e->old);
    EACH_MATCH(cluster, RE_CLUSTER, shape, 0) {
        if (cluster.end - cluster.start == 1 && !has(e->old.at[cluster.start], NFC_CHANGES)) {
            continue;
        }
        edit_to_form(e, place_of(cluster), (Form){.composes = true});
    }
}

// An invisible break inside a word is dropped. Before a capital, it stands for a space.
static void drop_word_breaks(Edit *e) {
    EACH_MATCH(found, RE_WORD_BREAK, e->old, 0) {
        Char before = properties(char_at(e->old, found.start - 1))->shape;
        Char after = properties(char_at(e->old, found.end))->shape;
        if (!has(before, IS_ALNUM) || !has(after, IS_ALNUM)) continue;
        bool parts_words = !has(before, IS_UPPER) && has(after, IS_UPPER);
        parts_words &= e->old.at[found.start] != SOFT_HYPHEN;
        edit(e, place_of(found), parts_words ? TEXT(U" ") : TEXT(U""));
    }
}

// A space between a word and an emoji, since WordPiece makes one unknown token of the two.
static void space_symbols(Edit *e) {
    Text shape = shape_of(e->text->pool, e->old);
    EACH_MATCH(found, RE_SYMBOL, shape, 0) {
        size_t start = found.start, end = found.end;
        if (has(e->old.at[start], IS_PUNCTUATION)) continue;
        if (has(char_at(shape, start - 1), IS_ALPHA)) edit(e, (Place){start, start}, TEXT(U" "));
        if (has(char_at(shape, end), IS_ALPHA)) edit(e, (Place){end, end}, TEXT(U" "));
    }
}

static void close_gaps(Edit *e) {
    EACH_MATCH(gap, RE_GAP, e->old, 0) {
        bool is_hyphenated = char_at(e->old, gap.start - 1) == '-' &&
                             has(char_at(e->old, gap.start - 2), IS_ALPHA) &&
                             holds(RE_LINE_BREAK, within(e->old, place_of(gap)), 0);
        edit(e, place_of(gap), is_hyphenated ? TEXT(U"") : TEXT(U" "));
    }
}

static void run_pass(Tracked *text, void (*pass)(Edit *e)) {
    Edit e = start_edit(text);
    pass(&e);
    finish_edit(&e);
}

Tracked cleaned(Pool *pool, Text text, bool unwrap) {
    Tracked clean = track(pool, text, 0);
    run_pass(&clean, read_escapes);
    if (!is_ascii(chars_of(&clean))) {
        run_pass(&clean, read_variants);
        run_pass(&clean, compose_clusters);
        run_pass(&clean, drop_word_breaks);
        run_pass(&clean, space_symbols);
    }
    if (unwrap) run_pass(&clean, close_gaps);
    return clean;
}
