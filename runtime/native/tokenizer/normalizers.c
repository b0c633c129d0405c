// The steps that rewrite text before it is split into words: normalizers.py, character_maps.py.
#include "tokenizer.h"

enum { DOTTED_CAPITAL_I = 0x130, DOT_ABOVE = 0x307 };

// A step works in place unless it lengthens the text, which few texts make it do.
static void drop_all(Tracked *text, uint32_t flag) {
    size_t kept = 0;
    for (size_t at = 0; at < text->count; at++) {
        text->at[kept] = text->at[at], text->origins[kept] = text->origins[at];
        kept += !has(text->at[at], flag);
    }
    text->count = kept;
}

static void clean(Tracked *text) {
    drop_all(text, TOKENIZER_UNCLEAN);
    for (size_t at = 0; at < text->count; at++) {
        if (has(text->at[at], TOKENIZER_SPACE)) text->at[at] = ' ';
    }
}

static void set_chinese_apart(Tracked *text) {
    size_t first = 0;
    while (first < text->count && !has(text->at[first], TOKENIZER_CHINESE)) first++;
    if (first == text->count) return;
    Tracked result = rewriting(text);
    for (size_t at = 0; at < text->count; at++) {
        const Char spaced[] = {' ', text->at[at], ' '};
        bool is_chinese = has(text->at[at], TOKENIZER_CHINESE);
        put_all(&result, is_chinese ? (Text){spaced, 3} : (Text){spaced + 1, 1}, text->origins[at]);
    }
    *text = result;
}

static void lowercase(Tracked *text) {
    if (index_of(chars_of(text), DOTTED_CAPITAL_I) != NONE) {
        Tracked result = rewriting(text);
        for (size_t at = 0; at < text->count; at++) {
            put(&result, text->at[at], text->origins[at]);
            if (text->at[at] == DOTTED_CAPITAL_I) put(&result, DOT_ABOVE, text->origins[at]);
        }
        *text = result;
    }
    for (size_t at = 0; at < text->count; at++) {
        text->at[at] += (Char)properties(text->at[at])->token_lower;
    }
}

static void strip(Tracked *text, const Normalizer *step) {
    while (step->strips_left && text->count && has(text->at[0], TOKENIZER_SPACE)) {
        text->at++, text->origins++, text->count--, text->room--;
    }
    while (step->strips_right && text->count && has(LAST(text), TOKENIZER_SPACE)) text->count--;
}

static bool find_replaced(const Normalizer *step, Text text, size_t from, Match *match) {
    if (step->pattern) return search(REPLACE_PATTERNS[step->pattern - 1], text, from, match);
    for (size_t at = from; at < text.count; at++) {
        if (text.at[at] != step->old.at[0]) continue;
        *match = (Match){.start = at, .end = at + step->old.count};
        if (equal(within(text, place_of(*match)), step->old)) return true;
    }
    return false;
}

static void replace(Tracked *text, const Normalizer *step) {
    Match match;
    if (!find_replaced(step, chars_of(text), 0, &match)) return;
    Tracked result = rewriting(text);
    size_t done = 0;
    do {
        put_range(&result, text, done, match.start);
        done = match.end;
        put_all(&result, step->content, text->origins[done - 1]);
    } while (find_replaced(step, chars_of(text), done, &match));
    put_range(&result, text, done, NONE);
    *text = result;
}

static void apply(const Tokenizer *tokenizer, const Normalizer *step, Tracked *text) {
    Normalization kind = step->kind;
    switch (kind) {
    case CLEAN: clean(text); break;
    case SET_CHINESE_APART: set_chinese_apart(text); break;
    case STRIP_NONSPACING: drop_all(text, TOKENIZER_NONSPACING_MARK); break;
    case STRIP_ACCENTS: drop_all(text, TOKENIZER_MARK); break;
    case LOWERCASE: lowercase(text); break;
    case NFD:
    case NFKD:
    case NFC:
    case NFKC:
        *text = normalized(text, (Form){kind == NFKD || kind == NFKC, kind >= NFC, true});
        break;
    case STRIP: strip(text, step); break;
    case REPLACE: replace(text, step); break;
    case PRECOMPILED: *text = apply_charsmap(&tokenizer->charsmap, text); break;
    }
}

Tracked normalize(const Tokenizer *tokenizer, Tracked text) {
    size_t longest = longest_normalized(text.count);
    for (size_t at = 0; at < tokenizer->normalizer_count; at++) {
        apply(tokenizer, &tokenizer->normalizers[at], &text);
        if (text.count <= longest) continue;
        fail(text.pool->call, EDGEBERT_FILE_ERROR,
             "The model's tokenizer makes a text over 32 times as long. Convert it again.");
        text.count = 0;
    }
    return text;
}
