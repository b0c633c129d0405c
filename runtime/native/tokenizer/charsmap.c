// SentencePiece's normalization rules, applied the way `tokenizers` applies them: charsmap.py.
#include "tokenizer.h"

enum { SHORT_CLUSTER = 5, LONGEST_RULE = 256 }; // in bytes

static uint32_t unit_at(const Charsmap *charsmap, uint32_t node) {
    return ((const uint32_t *)charsmap->units.at)[node];
}

static uint32_t child_offset(uint32_t unit) { return unit >> 10 << ((unit & 0x200) >> 6); }

// Append the replacement for the shortest prefix of the key that has one.
static bool find_rule(const Charsmap *charsmap, Bytes key, Chars *replacement) {
    size_t units = charsmap->units.size / 4;
    uint32_t node = child_offset(unit_at(charsmap, 0));
    for (size_t at = 0; at < key.size; at++) {
        node ^= key.at[at];
        if (!key.at[at] || node >= units) return false;
        uint32_t unit = unit_at(charsmap, node);
        if ((unit & 0x800000ff) != key.at[at]) return false;
        node ^= child_offset(unit);
        if (!(unit & 0x100) || node >= units) continue;
        Bytes all = charsmap->replacements;
        size_t start = lesser(unit_at(charsmap, node) & 0x7fffffff, all.size), end = start;
        while (end < lesser(all.size, start + LONGEST_RULE) && all.at[end]) end++;
        if (replacement) append_utf8(replacement, all.at + start, end - start);
        return true;
    }
    return false;
}

bool keeps_printable_ascii(const Charsmap *charsmap) {
    for (uint8_t byte = ' '; byte < 127; byte++) {
        if (find_rule(charsmap, (Bytes){&byte, 1}, NULL)) return false;
    }
    return true;
}

typedef struct {
    const Charsmap *charsmap;
    const Tracked *from;
    Tracked to;
    size_t used; // of `from`, as the reference counts it
    Chars replacement;
    bool ends_in_insertion;
} Rewriting;

static void put_replacement(Rewriting *r, size_t count, Text replacement) {
    for (size_t at = 0; at < replacement.count; at++) {
        r->ends_in_insertion = at >= count;
        r->used += !r->ends_in_insertion;
        put(&r->to, replacement.at[at], origin_at(r->from, r->used - 1));
    }
    // The reference loses count of deletions at the very start, and its offsets lag after.
    if (!r->to.count || count <= replacement.count) return;
    // Elsewhere the last character uses up the deleted ones.
    if (r->ends_in_insertion) {
        r->to.origins[r->to.count - 1] = (uint32_t)origin_at(r->from, r->used);
    }
    r->ends_in_insertion = false;
    r->used += count - replacement.count;
}

static bool rewrite_whole(Rewriting *r, Text cluster) {
    uint8_t key[SHORT_CLUSTER + 4];
    size_t size = 0;
    for (size_t at = 0; at < cluster.count; at++) {
        size += write_utf8(cluster.at[at], key + size);
        if (size > SHORT_CLUSTER) return false;
    }
    r->replacement.count = 0;
    if (!find_rule(r->charsmap, (Bytes){key, size}, &r->replacement)) return false;
    put_replacement(r, cluster.count, text_of(r->replacement));
    return true;
}

static bool is_printable_ascii(Char c) { return c >= ' ' && c < 127; }

Tracked apply_charsmap(const Charsmap *charsmap, const Tracked *text) {
    Text chars = chars_of(text);
    size_t plain = 0;
    while (plain < chars.count && is_printable_ascii(chars.at[plain])) plain++;
    if (charsmap->keeps_printable_ascii && plain == chars.count) return *text;
    Rewriting r = {charsmap, text, rewriting(text), .replacement.pool = text->pool};
    Char *classes = NEW(text->pool, Char, chars.count);
    if (!classes) return r.to;
    for (size_t at = 0; at < chars.count; at++) {
        classes[at] = properties(chars.at[at])->grapheme_class;
    }
    Match cluster = {0};
    for (size_t at = 0; at < chars.count; at = cluster.end) {
        if (charsmap->keeps_printable_ascii && is_printable_ascii(chars.at[at]) &&
            char_at(chars, at + 1) < 128) { // nothing in ASCII joins it
            cluster.end = at + 1;
            put_replacement(&r, 1, slice(chars, at, at + 1));
            continue;
        }
        if (!match_at(RE_GRAPHEME, (Text){classes, chars.count}, at, &cluster)) break;
        if (cluster.end - at > 1 && rewrite_whole(&r, slice(chars, at, cluster.end))) continue;
        for (; at < cluster.end; at++) {
            Text one = slice(chars, at, at + 1);
            if (!rewrite_whole(&r, one)) put_replacement(&r, 1, one);
        }
    }
    return r.to;
}
