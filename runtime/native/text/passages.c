// Cut a long message into passages: tasks/example_passages.py and passages.py.
#include "rules.h"

// Passages as they grow from stretches of up to `size` tokens.
typedef struct {
    const Tokenizer *tokenizer;
    Places *found;
    size_t size, offset;
    size_t tokens; // of the last passage, while it may still grow
} Growth;

static void add_stretch(Growth *g, Place place, size_t count) {
    if (g->tokens && g->tokens + count <= g->size && g->found->count) {
        LAST(g->found).end = g->offset + place.end;
        g->tokens += count;
    } else {
        PUSH(g->found, {g->offset + place.start, g->offset + place.end});
        g->tokens = count;
    }
}

// A part that is too long is cut between words.
static void add_stretches(Growth *g, Text text, Place part) {
    SCRATCH(scratch, g->found->pool->call);
    Tokens tokens = tokenize(&scratch, g->tokenizer, within(text, part));
    for (size_t first = 0, past; first < tokens.count; first = past) {
        past = lesser(first + g->size, tokens.count);
        for (size_t at = past; past < tokens.count && at > first + g->size / 2; at--) {
            if (tokens.at[at].word == tokens.at[at - 1].word) continue;
            past = at;
            break;
        }
        size_t end = past < tokens.count ? part.start + tokens.at[past - 1].end : part.end;
        Place visible = stripped(text, (Place){part.start + tokens.at[first].start, end});
        if (visible.start < visible.end) add_stretch(g, visible, past - first);
    }
}

static void add_passages(Places *found, const Tokenizer *tokenizer, Text whole, Place place,
                         size_t size) {
    SCRATCH(scratch, found->pool->call);
    Growth g = {tokenizer, found, size, place.start, 0};
    Text text = within(whole, place);
    Places all = paragraphs(&scratch, text);
    size_t before = found->count;
    for (size_t paragraph = 0; paragraph < all.count; paragraph++) {
        Places own = {.pool = &scratch};
        add_sentences(&own, text, all.at[paragraph]);
        for (size_t sentence = 0; sentence < own.count; sentence++) {
            size_t start = own.at[sentence].start;
            Places parts = text_parts(&scratch, within(text, own.at[sentence]));
            for (size_t at = 0; at < parts.count; at++) {
                add_stretches(&g, text,
                              (Place){start + parts.at[at].start, start + parts.at[at].end});
            }
        }
        if (g.tokens >= size / 4) g.tokens = 0;
    }
    if (found->count == before) PUSH(found, place);
}

static bool is_much_longer(Call *call, const Tokenizer *tokenizer, Text text, size_t tokens) {
    SCRATCH(scratch, call);
    Places parts = text_parts(&scratch, text);
    for (size_t at = 0, count = 0; at < parts.count; at++) {
        count += count_tokens(call, tokenizer, within(text, parts.at[at]));
        if ((double)count > MUCH_LONGER * (double)tokens) return true;
    }
    return false;
}

// Short sentences join, up to half of `tokens`. A sentence that is much longer is cut.
Places like_examples(Pool *pool, const Tokenizer *tokenizer, Text text, size_t tokens) {
    Places found = {.pool = pool};
    if (!is_much_longer(pool->call, tokenizer, text, tokens)) return found;
    Places all = sentences(pool, text);
    ptrdiff_t room = 0; // that the last passage has left
    for (size_t at = 0; at < all.count && goes_on(pool->call); at++) {
        Place place = stripped(text, all.at[at]);
        if (place.start >= place.end) continue;
        if (is_much_longer(pool->call, tokenizer, within(text, place), tokens)) {
            add_passages(&found, tokenizer, text, place, tokens);
            room = 0;
            continue;
        }
        ptrdiff_t count = (ptrdiff_t)count_tokens(pool->call, tokenizer, within(text, place));
        if (count <= room && found.count) {
            LAST(&found).end = place.end;
            room -= count;
        } else {
            PUSH(&found, place);
            room = (ptrdiff_t)(tokens / 2) - count;
        }
    }
    return found;
}
