// Text as Python has it: an array of code points, with the same answers about each.
#pragma once

#include "../base/base.h"
#include "../generated/rules.h"

typedef uint32_t Char;

typedef struct {
    const Char *at;
    size_t count;
} Text;

typedef struct {
    size_t start, end;
} Place;

typedef LIST(Char) Chars;
typedef LIST(Place) Places;

#define TEXT(literal) ((Text){literal, COUNT(literal) - 1})

// As in Python, a slice stops at the text's end, and is empty if it ends before it starts.
INTERNAL Text slice(Text text, size_t start, size_t end);

static inline Text within(Text text, Place place) { return slice(text, place.start, place.end); }
static inline Text text_of(Chars chars) { return slice((Text){chars.at, chars.count}, 0, NONE); }
// 0 outside the text, so `at` may be one before its start.
IN_LINE Char char_at(Text text, size_t at) { return at < text.count ? text.at[at] : 0; }

// ---- text.c ----

INTERNAL void append(Chars *chars, Text text);
INTERNAL Text copy_text(Pool *pool, Text text);
// What is not UTF-8 reads as U+FFFD.
INTERNAL void append_utf8(Chars *chars, const uint8_t *bytes, size_t size);
INTERNAL Text from_string(Pool *pool, const char *string);
INTERNAL edgebert_text to_utf8(Pool *pool, Text text);
INTERNAL bool equal(Text first, Text second);
INTERNAL bool is_char(Text text, Char c);
INTERNAL bool precedes_text(Text first, Text second);
INTERNAL size_t index_of(Text text, Char c); // or NONE
INTERNAL size_t count_of(Text text, Char c);
// These are str's methods of like names. `split` gives the next word from `word->end` on.
INTERNAL Place stripped(Text text, Place place);
INTERNAL bool split(Text text, Place *word);
INTERNAL bool is_ascii(Text text);
INTERNAL bool is_lower(Text text);
INTERNAL bool is_upper(Text text);
INTERNAL bool is_title(Text text);

// A text that has been rewritten, with the offset in the original that each character came from.
typedef struct {
    Pool *pool;
    Char *at;
    uint32_t *origins;
    size_t count, room;
    size_t end; // of the original
} Tracked;

INTERNAL Tracked track(Pool *pool, Text text, size_t offset);
INTERNAL Tracked rewriting(const Tracked *from); // empty, with room for as much
INTERNAL bool enlarge(Tracked *text, size_t room);

static inline void put(Tracked *text, Char c, size_t origin) {
    if (text->count == text->room && !enlarge(text, 2 * text->room + 32)) return;
    text->at[text->count] = c;
    text->origins[text->count++] = (uint32_t)origin;
}

static inline size_t origin_at(const Tracked *text, size_t at) {
    return at < text->count ? text->origins[at] : text->end;
}

static inline Text chars_of(const Tracked *text) {
    return slice((Text){text->at, text->count}, 0, NONE);
}

INTERNAL void put_all(Tracked *to, Text text, size_t origin);
INTERNAL void put_range(Tracked *to, const Tracked *from, size_t start, size_t end);

// ---- unicode.c ----

typedef struct {
    uint32_t flags;
    int32_t lower, upper, folded, token_lower; // what to add to the code point
    uint8_t shape, grapheme_class, stand_in;   // see shapes.py, graphemes.py and byte_level.py
    uint8_t combining_class, digit;
} Properties;

INTERNAL const Properties *properties(Char c);

static inline bool has(Char c, uint32_t flags) { return properties(c)->flags & flags; }
// A letter that would become two stays as it is.
static inline Char in_lower_case(Char c) { return c + (Char)properties(c)->lower; }
static inline Char in_upper_case(Char c) { return c + (Char)properties(c)->upper; }

// A generated entry holds a code point, and where its string starts. The next says where it ends.
static inline Char entry_code(uint32_t entry) { return entry >> 14; }
static inline size_t entry_start(uint32_t entry) { return entry & 0x3fff; }

INTERNAL Text shape_of(Pool *pool, Text text);
INTERNAL void append_casefolded(Chars *chars, Text text);

typedef struct {
    bool is_compatible, composes;
    bool as_tokenizer; // whose Unicode is older
} Form;

INTERNAL Tracked normalized(const Tracked *text, Form form);

// ---- pattern.c. To stop a pattern at an offset, give it a slice from 0 to there. ----

typedef struct {
    size_t start, end;
    bool has_group;
    Place group; // number 1
} Match;

INTERNAL bool match_at(Pattern pattern, Text text, size_t at, Match *match);
INTERNAL bool match_to_end(Pattern pattern, Text text, size_t at, Match *match);
INTERNAL bool search(Pattern pattern, Text text, size_t from, Match *match);

// The same three, where only whether it matches counts.
INTERNAL bool starts(Pattern pattern, Text text, size_t at);
INTERNAL bool is_whole(Pattern pattern, Text text);
INTERNAL bool holds(Pattern pattern, Text text, size_t from);

static inline Place place_of(Match match) { return (Place){match.start, match.end}; }
// The part of an identifier's pattern that is to be hidden.
static inline Place value_of(Match match) {
    return match.has_group ? match.group : place_of(match);
}

// Of a pattern that cannot be empty.
#define EACH_MATCH(match, pattern, text, from)                                                     \
    for (Match match = {.end = (from)}; search(pattern, text, (match).end, &(match));)

// ---- trie.c: a dictionary from texts to numbers ----

typedef struct {
    Char label;
    uint32_t child, siblings[2];
    uint32_t value; // one more, so that 0 is none
} TrieNode;

typedef LIST(TrieNode) Trie;

// Node 0 is the root, and as a child it is none. Siblings form a binary tree by their labels' bits,
// so no choice of keys can make a step slow, as it can in a hash table.
IN_LINE uint32_t child_of(const Trie *trie, uint32_t node, Char c) {
    uint32_t at = trie->count ? trie->at[node].child : 0;
    for (Char bits = c; at && trie->at[at].label != c; bits >>= 1) {
        at = trie->at[at].siblings[bits & 1];
    }
    return at;
}

IN_LINE size_t value_at(const Trie *trie, uint32_t node) {
    return node < trie->count ? (size_t)trie->at[node].value - 1 : NONE;
}

INTERNAL uint32_t add_child(Trie *trie, uint32_t node, Char c); // or 0, after a failure
INTERNAL void set_value(Trie *trie, Text key, size_t value);    // NONE takes it away
INTERNAL size_t look_up(const Trie *trie, Text key);            // or NONE
// The value and the length of the longest key that goes on from `node` as `text` starts, or NONE.
INTERNAL size_t longest_key(const Trie *trie, uint32_t node, Text text, size_t *length);
