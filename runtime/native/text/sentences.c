// Cut a document into paragraphs or sentences: sentences.py.
#include "rules.h"

// As `str.splitlines` counts them.
static size_t count_lines(Text text) {
    size_t lines = !has(char_at(text, text.count - 1), ENDS_LINE);
    for (size_t at = 0; at < text.count; at++) {
        lines +=
            has(text.at[at], ENDS_LINE) && !(text.at[at] == '\r' && char_at(text, at + 1) == '\n');
    }
    return lines;
}

static size_t lower_case_words(Text line) {
    size_t count = 0;
    for (Place word = {0}; split(line, &word);) {
        count += has(line.at[word.start], IS_ALPHA) && !has(line.at[word.start], IS_UPPER);
    }
    return count;
}

// Whether a line runs on into the next, as prose does and a list or an address does not.
static bool wraps(Text text, size_t line_start, Place gap) {
    bool ends_in_break = index_of(TEXT(BREAKS), text.at[gap.end - 1]) != NONE;
    if (count_lines(within(text, gap)) > (ends_in_break ? 1U : 2U)) return false; // a blank line
    Text line = within(text, stripped(text, (Place){line_start, gap.start}));
    Match next;
    match_at(RE_LINE, slice(text, 0, gap.end + LONGEST_FULL_LINE), gap.end, &next);
    Text following = within(text, place_of(next));
    Char last = char_at(line, line.count - 1);
    if (!line.count || index_of(line, '\t') != NONE || last == ':' ||
        starts(RE_ITEM, following, 0)) {
        return false;
    }
    if (line.count > LONGEST_FULL_LINE) return has(char_at(following, 0), IS_LOWER);
    if (line.count >= SHORTEST_FULL_LINE || last == '-' || last == SOFT_HYPHEN) return true;
    size_t words = index_of(line, ' ') != NONE ? lower_case_words(line) : 0;
    if (holds(RE_STOP_IN_LINE, following, 0)) return words > 0;
    return words > 1 && lower_case_words(following) > 0;
}

Places paragraphs(Pool *pool, Text text) {
    Places found = {.pool = pool};
    size_t start = 0, line = 0;
    EACH_MATCH(gap, RE_LINE_BREAK, text, 0) {
        if (!wraps(text, line, place_of(gap))) {
            PUSH(&found, {start, gap.start});
            start = gap.end;
        }
        line = gap.end;
    }
    PUSH(&found, {start, text.count});
    return found;
}

static bool follows_a_name(Text text, size_t position) {
    Text before = slice(text, minus(position, LONGEST_NAME), position);
    Char initial = 0;
    for (Place word = {0}; split(before, &word);) initial = before.at[word.start];
    return has(initial, IS_UPPER);
}

static bool ends_sentence(Text text, Place stop, Text next_word) {
    if (!is_char(within(text, stop), '.')) return !has(next_word.at[0], IS_LOWER);
    size_t start = stop.start;
    while (start > minus(stop.start, LONGEST_ABBREVIATION) &&
           is_whole(RE_LAST_WORD, slice(text, start - 1, start))) {
        start--;
    }
    Text word = slice(text, start, stop.start);
    if (is_whole(RE_TITLE, word)) return false;
    if (word.count == 1 && is_upper(word) && follows_a_name(text, start)) return false;
    if (is_whole(RE_ABBREVIATION, word) || is_whole(RE_DOTTED, word)) {
        return is_whole(RE_OPENER, next_word);
    }
    return true;
}

void add_sentences(Places *sentences, Text text, Place paragraph) {
    size_t start = paragraph.start;
    text = slice(text, 0, paragraph.end);
    EACH_MATCH(stop, RE_END, text, start) {
        Match word;
        if (index_of(TEXT(WIDE_STOPS), text.at[stop.start]) != NONE) {
            PUSH(sentences, {start, stop.end});
            start = stop.end;
        } else if (match_at(RE_NEXT_WORD, text, stop.end, &word) &&
                   ends_sentence(text, place_of(stop), within(text, word.group))) {
            PUSH(sentences, {start, stop.end});
            start = word.group.start;
        }
    }
    PUSH(sentences, {start, paragraph.end});
}

Places sentences(Pool *pool, Text text) {
    Places found = {.pool = pool}, all = paragraphs(pool, text);
    for (size_t at = 0; at < all.count; at++) add_sentences(&found, text, all.at[at]);
    return found;
}
