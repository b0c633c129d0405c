// The rules of edgebert_runtime/text/. Each file repeats the modules that it names, and takes
// their patterns, word lists and limits from generated/.
#pragma once

#include "../tokenizer/tokenizer.h"

// ---- cleaning.c ----

// The text in its plainest spelling and, with `unwrap`, single spaces for its white space.
INTERNAL Tracked cleaned(Pool *pool, Text text, bool unwrap);

static inline Text cleaned_text(Pool *pool, Text text, bool unwrap) {
    Tracked clean = cleaned(pool, text, unwrap);
    return chars_of(&clean);
}

// ---- sentences.c. They may be blank, or have white space at their ends. ----

INTERNAL Places paragraphs(Pool *pool, Text text);
INTERNAL void add_sentences(Places *sentences, Text text, Place paragraph);
INTERNAL Places sentences(Pool *pool, Text text);

// ---- windows.c ----

// Each has at most PART_CHARACTERS, and ends before a space if it holds any.
INTERNAL Places text_parts(Pool *pool, Text text);

typedef struct {
    Place read, kept; // every item is kept by one window
} Window;

typedef LIST(Window) Windows;

// Those that overlap share a quarter of their items, and the last reaches back until it is full.
INTERNAL Windows sliding_windows(Pool *pool, size_t count, size_t size, bool overlap);

// ---- passages.c ----

// Passages about as long as a classifier's examples, or none if the text is not much longer.
INTERNAL Places like_examples(Pool *pool, const Tokenizer *tokenizer, Text text, size_t tokens);

// ---- written_words.c ----

typedef struct {
    size_t token; // its first, which carries its tag
    Place place;
} Word;

typedef LIST(Word) Words;

INTERNAL Words written_words(Pool *pool, Text text, Tokens tokens);

// ---- recasing.c. A text's length never changes. ----

static inline bool is_caseless(Text text) { return is_lower(text) || is_upper(text); }

INTERNAL Text restored(Pool *pool, const Tokenizer *tokenizer, Text text, bool boldly);

// ---- layers.c. A layer is in order, with no overlap. ----

typedef struct {
    Place place;
    size_t type; // types are numbered in the order of their names
    double score;
} Mark;

typedef LIST(Mark) Marks;

INTERNAL void add_marks(Marks *marks, Marks more);
INTERNAL void sort_marks(Marks *marks);
// Stretches that overlap become one, under the type with the highest score.
INTERNAL void merge_marks(Marks *marks);
// What is left of a layer outside `cover`.
INTERNAL Marks uncovered(Pool *pool, Text text, Marks layer, Marks cover);
INTERNAL void stack_under(Marks *top, Text text, Marks layer);

// ---- identifiers.c and addresses.c. Their marks' types are Identifiers. ----

// What a tagger takes a word for.
typedef enum { PERSON, PLACE, OTHER_KIND, NO_KIND } WordKind;

static inline WordKind kind_of(Text type) {
    if (is_whole(RE_PERSON_TYPE, type)) return PERSON;
    return is_whole(RE_PLACE_TYPE, type) ? PLACE : OTHER_KIND;
}

// `wanted` has a bit for each Identifier. Addresses are not among those found.
INTERNAL Marks identifiers(Pool *pool, Text text, Text shape, unsigned wanted);
// `kinds` tells of the word that starts at each offset.
INTERNAL Marks addresses(Pool *pool, Text shape, const uint8_t *kinds);
