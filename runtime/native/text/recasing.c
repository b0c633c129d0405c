// Restore capitals from a cased tokenizer's own vocabulary: recasing.py.
#include "rules.h"

// A tie in cost goes to the first of these.
typedef enum { AS_NAME, IN_LOWER_CASE, IN_UPPER_CASE } Casing;

static void write_as(Casing casing, Text lower, Char *to) {
    bool is_mc = equal(slice(lower, 0, 2), TEXT(U"mc"));
    for (size_t at = 0; at < lower.count; at++) {
        bool is_initial = at == 0 || (is_mc && at == 2);
        bool is_capital = casing == IN_UPPER_CASE || (casing == AS_NAME && is_initial);
        to[at] = is_capital ? in_upper_case(lower.at[at]) : lower.at[at];
    }
}

// The count of tokens in the high half. Of whole tokens, the lowest id is the commonest.
static uint64_t cost_of(Call *call, const Tokenizer *tokenizer, Casing casing, Text lower) {
    SCRATCH(scratch, call);
    Char spaced[1 + LONGEST_RECASED] = {' '};
    write_as(casing, lower, spaced + 1);
    Tokens tokens = tokenize(&scratch, tokenizer, (Text){spaced, 1 + lower.count});
    for (size_t at = 0; at < tokens.count; at++) {
        if (tokens.at[at].id == tokenizer->vocabulary.unk_id) {
            return (uint64_t)(lower.count + 1) << 32;
        }
    }
    return (uint64_t)tokens.count << 32 | (tokens.count == 1 ? tokens.at[0].id : 0);
}

// `boldly`, a word that no one token spells is taken for a name.
static Casing likeliest_casing(Call *call, const Tokenizer *tokenizer, Text lower, bool boldly) {
    Casing best = AS_NAME;
    uint64_t least = UINT64_MAX;
    for (int casing = AS_NAME; lower.count > 1 && casing <= IN_UPPER_CASE; casing++) {
        uint64_t cost = cost_of(call, tokenizer, (Casing)casing, lower);
        if (cost < least) least = cost, best = (Casing)casing;
    }
    return boldly && least >> 32 > 1 ? AS_NAME : best;
}

Text restored(Pool *pool, const Tokenizer *tokenizer, Text text, bool boldly) {
    Chars result = {.pool = pool};
    append(&result, text);
    Text shape = shape_of(pool, text_of(result));
    size_t done = 0;
    bool after_name = false;
    EACH_MATCH(found, RE_LETTERS, shape, 0) {
        Text typed = within(text, place_of(found));
        if (!is_caseless(typed) || typed.count > LONGEST_RECASED) continue;
        Char letters[LONGEST_RECASED], name[LONGEST_RECASED], *word = result.at + found.start;
        for (size_t at = 0; at < typed.count; at++) {
            word[at] = letters[at] = in_lower_case(typed.at[at]);
        }
        Text lower = {letters, typed.count};
        bool may_be_surname = after_name && is_char(slice(text, done, found.start), ' ');
        bool is_initial = lower.count == 1 && char_at(text, found.end) == '.';
        bool is_ending = found.has_group;
        after_name = false;
        if (!is_ending && (is_initial || !is_whole(RE_PLAIN_WORD, lower))) {
            write_as(likeliest_casing(pool->call, tokenizer, lower, boldly), lower, word);
            write_as(AS_NAME, lower, name);
            after_name = boldly && lower.count > 1 &&
                         equal((Text){word, lower.count}, (Text){name, lower.count});
            if (may_be_surname) write_as(AS_NAME, lower, word);
        }
        if (boldly && found.start == 0) word[0] = in_upper_case(word[0]);
        done = found.end;
    }
    return text_of(result);
}
