// Words as people write them, each with its first token: written_words.py.
#include "rules.h"

static bool is_lone_marker(Text text, Token token, Token next) {
    Place visible = stripped(text, (Place){token.start, token.end});
    return token.word == next.word && visible.start >= visible.end;
}

Words written_words(Pool *pool, Text text, Tokens tokens) {
    Words words = {.pool = pool};
    Text shape = shape_of(pool, text);
    size_t token = 0;
    EACH_MATCH(word, RE_WORD, shape, 0) {
        while (token < tokens.count && tokens.at[token].end <= word.start) token++;
        if (token == tokens.count || tokens.at[token].start >= word.end) continue; // it was dropped
        size_t first =
            token - (token && is_lone_marker(text, tokens.at[token - 1], tokens.at[token]));
        if (words.count && first <= LAST(&words).token) {
            LAST(&words).place.end = word.end;
        } else {
            PUSH(&words, {first, place_of(word)});
        }
    }
    return words;
}
