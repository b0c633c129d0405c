// Text to token ids. Each file repeats the modules of edgebert_runtime/tokenizer/ that it names.
#pragma once

#include "../file/file.h"
#include "../text/text.h"

// These three are numbered as in edgebert_runtime/tables/tokenizer.py.
typedef enum { WORDPIECE, UNIGRAM, BYTE_PAIRS } Algorithm;
typedef enum { BERT_SPLITTER, METASPACE, BYTE_LEVEL } Splitter;
typedef enum {
    CLEAN,
    SET_CHINESE_APART,
    STRIP_NONSPACING,
    STRIP_ACCENTS,
    LOWERCASE,
    NFD,
    NFKD,
    NFC,
    NFKC,
    STRIP,
    REPLACE,
    PRECOMPILED,
} Normalization;

typedef struct {
    Normalization kind;
    bool strips_left, strips_right;
    size_t pattern; // one more than its place in REPLACE_PATTERNS, or 0 to replace `old`
    Text old, content;
} Normalizer;

// SentencePiece's rules: a double-array trie, and replacements that end in a zero byte.
typedef struct {
    Bytes units, replacements;
    bool keeps_printable_ascii;
} Charsmap;

typedef struct {
    uint32_t id;
    bool single_word, lstrip, rstrip;
} AddedToken;

typedef struct {
    Trie spellings;
    AddedToken *tokens;
} AddedTokens;

typedef struct {
    bool is_text;
    uint32_t id, type_id;
} Slot;

typedef struct {
    Slot *slots;
    size_t count, special_count, prefix_length;
} Template;

typedef struct {
    Algorithm algorithm;
    Trie pieces;   // to their ids
    size_t unk_id; // or NONE
    size_t size;
    bool *is_splittable;   // by id: met as a word, it is cut finer. WordPiece has none
    uint32_t continuation; // WordPiece's node after "##", or 0 if no piece starts so
    bool continues;        // whether any piece can follow another
    size_t longest_word;
    double *scores, unknown_score; // Unigram's
    Trie merges;                   // a root for each left id, whose children hold ranks
} Vocabulary;

typedef struct {
    Vocabulary vocabulary;
    Normalizer *normalizers;
    size_t normalizer_count;
    Charsmap charsmap;
    Splitter splitter;
    Char marker; // Metaspace's
    bool prepends_marker, drops_whitespace, adds_space;
    AddedTokens added_as_typed, added_normalized;
    bool trims, spares_first_space;
    const uint16_t (*margins)[2]; // by id: how many spaces a token starts and ends with
    size_t margin_count;
    Template single, pair;
    bool truncates_left;
} Tokenizer;

typedef struct {
    uint32_t id, start, end;
    uint32_t word; // the number of the word that it is from
} Token;

typedef LIST(Token) Tokens;
typedef Text Ids;
typedef Chars IdList;

// ---- load.c. The tokenizer points into the reader's bytes. ----

INTERNAL void load_tokenizer(Tokenizer *tokenizer, Pool *pool, Reader *reader, Bytes stored);

// ---- normalizers.c and charsmap.c ----

// No real normalizer makes a text this much longer, so memory stays linear with any file.
static inline size_t longest_normalized(size_t count) { return 32 * count + 64; }

INTERNAL Tracked normalize(const Tokenizer *tokenizer, Tracked text);
INTERNAL bool keeps_printable_ascii(const Charsmap *charsmap);
INTERNAL Tracked apply_charsmap(const Charsmap *charsmap, const Tracked *text);

// ---- pieces.c ----

typedef struct {
    uint32_t id, end;
} Piece;

// The last word's pieces, and memory that the next word can use again.
typedef struct {
    LIST(Piece) pieces;
    LIST(struct Position) positions;
    LIST(uint64_t) queue;
} Cut;

INTERNAL void cut_word(const Vocabulary *vocabulary, Text word, Cut *cut);

// ---- pipeline.c. These give no special tokens. ----

INTERNAL Tokens tokenize(Pool *pool, const Tokenizer *tokenizer, Text text);
INTERNAL void append_ids(IdList *ids, const Tokenizer *tokenizer, Text text);
INTERNAL size_t count_tokens(Call *call, const Tokenizer *tokenizer, Text text);

// ---- template.c ----

// Cut a text, or a pair if `second` is not null, to `limit` with the special tokens, and append it.
// Gives whether it was cut.
INTERNAL bool frame(const Tokenizer *tokenizer, Ids first, const Ids *second, size_t limit,
                    IdList *ids, IdList *type_ids);
