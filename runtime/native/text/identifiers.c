// Find e-mail addresses, keys, dates and long numbers by their form: identifiers.py.
#include "rules.h"

// `types` are all that a stretch may be, likeliest first, and end in ID_TYPES. So a typo lets no
// number through.
static Identifier first_wanted(const Identifier *types, unsigned wanted) {
    while (*types != ID_TYPES && !(wanted >> *types & 1)) types++;
    return *types;
}

#define FIRST_WANTED(wanted, ...) first_wanted((const Identifier[]){__VA_ARGS__, ID_TYPES}, wanted)

static size_t count_digits(Text text) {
    size_t count = 0;
    for (size_t at = 0; at < text.count; at++) count += has(text.at[at], IS_DECIMAL);
    return count;
}

// The first four characters go last, and a letter counts as two digits.
static bool passes_iban_check(Text written) {
    Char remainder = 0;
    for (size_t at = 0; at < written.count; at++) {
        Char c = written.at[(at + 4) % written.count];
        if (c >= 128 || !has(c, IS_ALNUM)) continue;
        remainder = has(c, IS_DECIMAL) ? remainder * 10 + c - '0'
                                       : remainder * 100 + in_lower_case(c) - 'a' + 10;
        remainder %= 97;
    }
    return remainder == 1;
}

static bool passes_luhn(Text written) {
    unsigned sum = 0, doubles = 0;
    for (size_t at = written.count; at--;) {
        if (!has(written.at[at], IS_DECIMAL)) continue;
        unsigned digit = (unsigned)properties(written.at[at])->digit << doubles;
        sum += digit / 10 + digit % 10;
        doubles ^= 1;
    }
    return sum % 10 == 0;
}

// A price, a range of them, or a version.
static bool is_amount(Text shape, Place place) {
    if (!holds(RE_BEFORE_AMOUNT, slice(shape, 0, place.start), minus(place.start, CONTEXT)) &&
        !starts(RE_AFTER_AMOUNT, shape, place.end)) {
        return false;
    }
    Text number = within(shape, place);
    size_t start = 0;
    EACH_MATCH(cut, RE_BETWEEN_AMOUNTS, number, 0) {
        if (count_digits(slice(number, start, cut.start)) > MOST_OF_AN_AMOUNT) return false;
        start = cut.end;
    }
    return count_digits(slice(number, start, NONE)) <= MOST_OF_AN_AMOUNT;
}

static Identifier type_of_number(Text text, Text shape, Place place, unsigned wanted) {
    Text number = within(shape, place);
    if (is_whole(RE_PLAIN_NUMBER, number) || is_amount(shape, place)) return ID_TYPES;
    size_t digits = count_digits(within(text, place));
    bool fits_a_phone = digits >= LEAST_PHONE_DIGITS && digits <= MOST_PHONE_DIGITS;
    if (digits >= LEAST_CARD_DIGITS && digits <= MOST_CARD_DIGITS && has(number.at[0], IS_DIGIT) &&
        passes_luhn(within(text, place))) {
        return FIRST_WANTED(wanted, ID_CARD, ID_NUMBER, fits_a_phone ? ID_PHONE : ID_TYPES);
    }
    if (digits < LEAST_PHONE_DIGITS) return FIRST_WANTED(wanted, ID_NUMBER);
    Identifier card = digits >= LEAST_CARD_DIGITS ? ID_CARD : ID_TYPES;
    if (fits_a_phone && is_whole(RE_PHONE_FORM, number)) {
        return FIRST_WANTED(wanted, ID_PHONE, ID_NUMBER, card);
    }
    return FIRST_WANTED(wanted, ID_NUMBER, ID_PHONE, card);
}

static Identifier type_of_form(Identifier form, Text written, unsigned wanted) {
    if (form != ID_IBAN) return FIRST_WANTED(wanted, form);
    if (passes_iban_check(written)) return FIRST_WANTED(wanted, ID_IBAN, ID_NUMBER);
    return FIRST_WANTED(wanted, ID_NUMBER, ID_IBAN);
}

Marks identifiers(Pool *pool, Text text, Text shape, unsigned wanted) {
    const size_t forms = COUNT(IDENTIFIER_FORMS);
    Marks marks = {.pool = pool}, numbers = {.pool = pool};
    size_t *ends = NEW(pool, size_t, shape.count + 1); // of each date and IP address, by its start
    if (!ends) return marks;
    for (size_t rank = 0; rank < forms; rank++) {
        Identifier form = IDENTIFIER_FORMS[rank].type;
        EACH_MATCH(found, IDENTIFIER_FORMS[rank].pattern, shape, 0) {
            Place place = value_of(found);
            if (form == ID_DATE || form == ID_IP) ends[place.start] = place.end;
            Identifier type = type_of_form(form, within(text, place), wanted);
            // The longest match names the stretch, so a URL may hold an e-mail address.
            double score = (double)(place.end - place.start) - (double)rank / (double)forms;
            if (type != ID_TYPES) PUSH(&marks, {place, type, score});
        }
    }
    merge_marks(&marks);
    for (size_t at = 0; at < marks.count; at++) marks.at[at].score = 1;
    EACH_MATCH(found, RE_NUMBER, shape, 0) {
        Text rest = slice(text, greater(found.start, ends[found.start]), found.end);
        if (count_digits(rest) < FEWEST_DIGITS) continue;
        Identifier type = type_of_number(text, shape, place_of(found), wanted);
        if (type != ID_TYPES) PUSH(&numbers, {place_of(found), type, 1});
    }
    stack_under(&marks, text, numbers);
    return marks;
}
