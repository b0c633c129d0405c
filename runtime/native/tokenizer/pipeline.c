// Added tokens, then words, then pieces and their offsets: pipeline.py, added.py, splitters.py,
// byte_level.py and trimming.py.
#include "tokenizer.h"

static const uint16_t BYTE_ALPHABET[] = BYTE_LETTERS;

typedef struct {
    const Tokenizer *tokenizer;
    Pool *scratch;
    Tokens tokens;
    Tracked spelled; // the last word, with each letter's place in the normalized text
    Cut cut;
} Pipeline;

static uint32_t next_word_number(const Tokens *tokens) {
    return tokens->count ? LAST(tokens).word + 1 : 0;
}

// RoBERTa leaves the spaces that a token holds out of its offsets.
static void trim_last(Pipeline *p, size_t before, size_t after) {
    Token *token = &LAST(&p->tokens);
    bool is_first = p->tokens.count == 1 || token->start == 0;
    if (!(p->tokenizer->spares_first_space && before == 1 && is_first)) {
        token->start = (uint32_t)lesser(token->start + before, token->end);
    }
    if (after && after <= token->end) {
        token->end = (uint32_t)greater(token->end - after, token->start);
    }
}

static bool is_blank(Char c) { return has(c, TOKENIZER_SPACE) || c == BYTE_ALPHABET[' ']; }

static void add_added(Pipeline *p, uint32_t id, Text taken, size_t start, size_t end) {
    PUSH(&p->tokens, {id, (uint32_t)start, (uint32_t)end, next_word_number(&p->tokens)});
    size_t before = 0, after = 0;
    while (before < taken.count && is_blank(taken.at[before])) before++;
    while (after < taken.count && is_blank(taken.at[taken.count - 1 - after])) after++;
    if (p->tokenizer->trims && p->tokens.count) trim_last(p, before, after);
}

static bool next_bert_word(Text text, Place *word) {
    size_t at = word->end;
    while (at < text.count && has(text.at[at], TOKENIZER_SPACE)) at++;
    word->start = at;
    while (at < text.count && !has(text.at[at], TOKENIZER_SPACE | TOKENIZER_PUNCTUATION)) at++;
    word->end = greater(at, word->start + 1);
    return word->start < text.count;
}

static bool next_metaspace_word(const Tokenizer *tokenizer, Text text, Place *word) {
    uint32_t dropped = tokenizer->drops_whitespace ? TOKENIZER_SPACE : 0;
    size_t at = word->end;
    while (at < text.count && text.at[at] != tokenizer->marker && has(text.at[at], dropped)) at++;
    word->start = at++;
    for (; at < text.count; at++) {
        if (text.at[at] == tokenizer->marker || text.at[at] == ' ' || has(text.at[at], dropped)) {
            break;
        }
    }
    word->end = at;
    return word->start < text.count;
}

// It reads the text's ASCII stand-in. Most words are letters after a space, and skip the pattern.
static bool next_byte_level_word(Text text, Place *word) {
    size_t first = word->end + (char_at(text, word->end) == ' '), end = first;
    while ((char_at(text, end) | 0x20) - 'a' < 26) end++;
    Match match = {.start = word->end, .end = end};
    if (end == first && !search(RE_BYTE_LEVEL_WORD, text, word->end, &match)) return false;
    *word = place_of(match);
    return true;
}

static bool next_word(const Tokenizer *tokenizer, Text text, Place *word) {
    if (tokenizer->splitter == BERT_SPLITTER) return next_bert_word(text, word);
    if (tokenizer->splitter == METASPACE) return next_metaspace_word(tokenizer, text, word);
    return next_byte_level_word(text, word);
}

// A marker that is put before a word covers its first character, and each byte its character.
static Text spell(Pipeline *p, Text text, Place word) {
    const Tokenizer *tokenizer = p->tokenizer;
    p->spelled.count = 0;
    if (tokenizer->splitter == METASPACE) {
        bool has_space = text.at[word.start] == ' ' || text.at[word.start] == tokenizer->marker;
        if (has_space || tokenizer->prepends_marker) {
            put(&p->spelled, tokenizer->marker, word.start);
        }
        for (size_t at = word.start + has_space; at < word.end; at++) {
            put(&p->spelled, text.at[at], at);
        }
        return chars_of(&p->spelled);
    }
    size_t most = 4 * (word.end - word.start), count = 0;
    if (p->spelled.room < most && !enlarge(&p->spelled, 2 * most)) return TEXT(U"");
    for (size_t at = word.start; at < word.end; at++) {
        uint8_t bytes[4] = {(uint8_t)text.at[at]};
        size_t size = text.at[at] < 128 ? 1 : write_utf8(text.at[at], bytes);
        for (size_t k = 0; k < size; k++, count++) {
            p->spelled.at[count] = BYTE_ALPHABET[bytes[k]];
            p->spelled.origins[count] = (uint32_t)at;
        }
    }
    p->spelled.count = count;
    return chars_of(&p->spelled);
}

static void add_word(Pipeline *p, const Tracked *text, Place word) {
    const Tokenizer *tokenizer = p->tokenizer;
    bool is_as_typed = tokenizer->splitter == BERT_SPLITTER;
    Text chars = chars_of(text),
         spelled = is_as_typed ? within(chars, word) : spell(p, chars, word);
    cut_word(&tokenizer->vocabulary, spelled, &p->cut);
    uint32_t number = next_word_number(&p->tokens);
    if (!spelled.count || !RESERVE(&p->tokens, p->cut.pieces.count)) return;
    for (size_t k = 0, start = 0; k < p->cut.pieces.count; start = p->cut.pieces.at[k++].end) {
        Piece piece = p->cut.pieces.at[k];
        size_t first = is_as_typed ? word.start + start : p->spelled.origins[start];
        size_t last = is_as_typed ? word.start + piece.end - 1 : p->spelled.origins[piece.end - 1];
        p->tokens.at[p->tokens.count++] =
            (Token){piece.id, text->origins[first], text->origins[last] + 1, number};
        if (piece.id >= tokenizer->margin_count) continue;
        trim_last(p, tokenizer->margins[piece.id][0], tokenizer->margins[piece.id][1]);
    }
}

static void add_words(Pipeline *p, const Tracked *normal, Place place) {
    const Tokenizer *tokenizer = p->tokenizer;
    Tracked text = *normal;
    text.at += place.start, text.origins += place.start, text.count = place.end - place.start;
    if (tokenizer->adds_space && text.at[0] != ' ') {
        Tracked spaced = rewriting(&text);
        put(&spaced, ' ', text.origins[0]);
        put_range(&spaced, &text, 0, NONE);
        text = spaced;
    }
    Text searched = chars_of(&text);
    if (tokenizer->splitter == BYTE_LEVEL) {
        Char *stand_ins = NEW(p->scratch, Char, text.count);
        if (!stand_ins) return;
        for (size_t at = 0; at < text.count; at++) {
            stand_ins[at] = properties(text.at[at])->stand_in;
        }
        searched.at = stand_ins;
    }
    for (Place word = {0}; next_word(tokenizer, searched, &word);) add_word(p, &text, word);
}

// A stretch that is an added token, or ordinary text if `token` is null.
typedef struct {
    Place place;
    const AddedToken *token;
} Stretch;

typedef LIST(Stretch) Stretches;

static Stretches split_at_added(Pool *pool, const AddedTokens *added, Text text) {
    Stretches stretches = {.pool = pool};
    size_t done = 0;
    for (size_t at = 0, length = 1; added->spellings.count && at < text.count; at += length) {
        length = 1;
        if (!child_of(&added->spellings, 0, text.at[at])) continue;
        size_t found = longest_key(&added->spellings, 0, slice(text, at, NONE), &length);
        if (found == NONE) continue;
        const AddedToken *token = &added->tokens[found];
        size_t start = at, end = at + length;
        if (token->single_word && (has(char_at(text, start - 1), TOKENIZER_WORD) ||
                                   has(char_at(text, end), TOKENIZER_WORD))) {
            continue;
        }
        if (token->lstrip) start = greater(start, done);
        while (token->lstrip && start > done && has(text.at[start - 1], TOKENIZER_SPACE)) start--;
        if (token->rstrip) end = greater(end, done);
        while (token->rstrip && has(char_at(text, end), TOKENIZER_SPACE)) end++;
        if (done < start) PUSH(&stretches, {{done, start}, NULL});
        if (start < end) PUSH(&stretches, {{start, end}, token});
        done = end;
    }
    if (done < text.count) PUSH(&stretches, {{done, text.count}, NULL});
    return stretches;
}

static void add_ordinary(Pipeline *p, Text text, Place place) {
    Tracked normal = normalize(p->tokenizer, track(p->scratch, within(text, place), place.start));
    Stretches stretches =
        split_at_added(p->scratch, &p->tokenizer->added_normalized, chars_of(&normal));
    for (size_t k = 0; k < stretches.count; k++) {
        Stretch stretch = stretches.at[k];
        if (stretch.token) {
            add_added(p, stretch.token->id, within(chars_of(&normal), stretch.place),
                      normal.origins[stretch.place.start],
                      normal.origins[stretch.place.end - 1] + 1);
        } else {
            add_words(p, &normal, stretch.place);
        }
    }
}

Tokens tokenize(Pool *pool, const Tokenizer *tokenizer, Text text) {
    SCRATCH(scratch, pool->call);
    Pipeline p = {tokenizer, &scratch, .tokens.pool = pool, .spelled.pool = &scratch};
    p.cut.pieces.pool = p.cut.positions.pool = p.cut.queue.pool = &scratch;
    if (!RESERVE(&p.tokens, text.count / 3 + 1)) return p.tokens;
    Stretches stretches = split_at_added(&scratch, &tokenizer->added_as_typed, text);
    for (size_t k = 0; k < stretches.count; k++) {
        Place place = stretches.at[k].place;
        const AddedToken *token = stretches.at[k].token;
        if (token) {
            add_added(&p, token->id, within(text, place), place.start, place.end);
        } else {
            add_ordinary(&p, text, place);
        }
    }
    return p.tokens;
}

void append_ids(IdList *ids, const Tokenizer *tokenizer, Text text) {
    SCRATCH(scratch, ids->pool->call);
    Tokens tokens = tokenize(&scratch, tokenizer, text);
    if (!RESERVE(ids, tokens.count)) return;
    for (size_t at = 0; at < tokens.count; at++) ids->at[ids->count++] = tokens.at[at].id;
}

size_t count_tokens(Call *call, const Tokenizer *tokenizer, Text text) {
    SCRATCH(scratch, call);
    return tokenize(&scratch, tokenizer, text).count;
}
