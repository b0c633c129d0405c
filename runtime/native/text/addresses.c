// Find street addresses: addresses.py. One starts from a sure sign, and takes in the places and
// numbers by it.
#include "rules.h"

// A word's role is one of these, or the Kind that the tagger gave it.
enum { SIGN = NO_KIND + 1, HOUSE_NUMBER, PARTICLE };

typedef struct {
    size_t start, end;
    unsigned role;
} AddressWord;

typedef LIST(AddressWord) AddressWords;

static void add_plain_words(AddressWords *words, Text shape, Place place, const uint8_t *kinds) {
    EACH_MATCH(found, RE_WORD, slice(shape, 0, place.end), place.start) {
        Text word = within(shape, place_of(found));
        unsigned role = char_at(shape, found.end) == ':' ? NO_KIND : kinds[found.start];
        if (is_whole(RE_HOUSE_NUMBER, word)) {
            bool counts = word.count < POSTCODE_DIGITS && starts(RE_COUNTS, shape, found.end);
            role = counts ? NO_KIND : (unsigned)HOUSE_NUMBER;
        } else if (is_whole(RE_PARTICLE, word)) {
            role = PARTICLE;
        } else if (!has(word.at[0], IS_ALNUM)) {
            continue;
        }
        PUSH(words, {found.start, found.end, role});
    }
}

// Each sign as one word, and the other words but for punctuation.
static AddressWords address_words(Pool *pool, Text shape, const uint8_t *kinds) {
    Marks signs = {.pool = pool};
    for (size_t k = 0; k < COUNT(ADDRESS_SIGNS); k++) {
        EACH_MATCH(found, ADDRESS_SIGNS[k], shape, 0) PUSH(&signs, {value_of(found), 0, 1});
    }
    merge_marks(&signs);
    AddressWords words = {.pool = pool};
    size_t done = 0;
    for (size_t k = 0; k < signs.count; k++) {
        Place sign = signs.at[k].place;
        add_plain_words(&words, shape, (Place){done, sign.start}, kinds);
        PUSH(&words, {sign.start, sign.end, SIGN});
        done = sign.end;
    }
    add_plain_words(&words, shape, (Place){done, shape.count}, kinds);
    return words;
}

static bool follows_a_space(Text shape, const AddressWord *word) {
    return is_char(slice(shape, word[-1].end, word->start), ' ');
}

static bool fills(Pattern pattern, Text shape, size_t start, size_t end, Match *match) {
    return match_to_end(pattern, slice(shape, 0, end), start, match);
}

// Whether a number follows a place, as in "Allika 46", and is no year or score.
static bool is_house_number(Text shape, const AddressWord *word) {
    return word[-1].role == PLACE && word->role == HOUSE_NUMBER && follows_a_space(shape, word) &&
           !fills(RE_NO_HOUSE, shape, word->start, word->end, &(Match){0});
}

// Back along the line, through numbers and, unless a house number came first, names.
static size_t first_word(Text shape, const AddressWord *words, size_t at, size_t limit) {
    bool takes_names =
        words[at].role == HOUSE_NUMBER || !has(char_at(shape, words[at].start), IS_DIGIT);
    size_t first = at;
    while (at > limit && follows_a_space(shape, &words[at])) {
        AddressWord word = words[--at];
        if (fills(RE_HOUSE_NUMBER, shape, word.start, word.end, &(Match){0}) ||
            (takes_names && (word.role == PLACE || word.role == OTHER_KIND))) {
            first = at;
        } else if (!takes_names || word.role == NO_KIND) {
            break;
        }
    }
    return first;
}

static size_t last_word(Text shape, AddressWords words, size_t at) {
    size_t last = at;
    for (Match gap; ++at < words.count;) {
        unsigned role = words.at[at].role;
        if (!fills(RE_ADDRESS_GAP, shape, words.at[at - 1].end, words.at[at].start, &gap)) break;
        bool has_stop = gap.has_group;
        if (role == NO_KIND || role == PERSON || (has_stop && role != SIGN)) break;
        if (role != PARTICLE) last = at;
    }
    return last;
}

Marks addresses(Pool *pool, Text shape, const uint8_t *kinds) {
    AddressWords words = address_words(pool, shape, kinds);
    Marks marks = {.pool = pool};
    for (size_t at = 0, done = 0; at < words.count; at++) {
        if (words.at[at].role != SIGN && !(at && is_house_number(shape, &words.at[at]))) continue;
        size_t first = first_word(shape, words.at, at, done);
        at = last_word(shape, words, at);
        PUSH(&marks, {{words.at[first].start, words.at[at].end}, ID_ADDRESS, 1});
        done = at + 1;
    }
    return marks;
}
