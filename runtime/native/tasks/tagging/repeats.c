// Find a known name or password wherever a text repeats it: repeats.py and text/scanning.py.
#include "tagging.h"

Scan scan_part(Pool *pool, Text text, Place part) {
    size_t offset = minus(part.start, SCAN_MARGIN);
    Scan scan = {.clean = cleaned(pool, slice(text, offset, part.end + SCAN_MARGIN), false),
                 .own = part};
    for (size_t at = 0; at < scan.clean.count; at++) scan.clean.origins[at] += (uint32_t)offset;
    scan.clean.end += offset;
    Char *shape = NEW(pool, Char, scan.clean.count);
    if (!shape) return (Scan){.text = TEXT(U""), .shape = TEXT(U"")};
    scan.text = chars_of(&scan.clean), scan.shape = (Text){shape, scan.text.count};
    for (size_t at = 0; at < scan.text.count; at++) {
        Char c = scan.text.at[at],
             dash = c < 128 ? 0 : char_at(TEXT(DASHES_TO), index_of(TEXT(DASHES_FROM), c));
        shape[at] = properties(dash ? dash : c)->shape;
    }
    return scan;
}

void add_placed(Marks *marks, const Scan *scan, Place place, size_t type, double score) {
    place = (Place){origin_at(&scan->clean, place.start), origin_at(&scan->clean, place.end)};
    if (place.start < scan->own.end && place.end > scan->own.start) {
        PUSH(marks, {place, type, score});
    }
}

// Without case or accents.
static Text folded(Pool *pool, Text word) {
    Chars letters = {.pool = pool};
    append_casefolded(&letters, word);
    if (is_ascii(text_of(letters))) return text_of(letters);
    Tracked tracked = track(pool, text_of(letters), 0), parts = normalized(&tracked, (Form){0});
    letters.count = 0;
    for (size_t at = 0; at < parts.count; at++) {
        if (parts.at[at] < 0x300 || parts.at[at] > 0x36f) PUSH(&letters, parts.at[at]);
    }
    return text_of(letters);
}

KnownNames new_known_names(Pool *pool, const Model *model) {
    return (KnownNames){model, .names.pool = pool, .by_word.pool = pool, .secrets.pool = pool};
}

static const Name *find_name(const KnownNames *known, Text key) {
    size_t at = look_up(&known->by_word, key);
    return at == NONE ? NULL : &known->names.at[at];
}

void add_secret(KnownNames *known, Text secret) {
    SCRATCH(scratch, known->secrets.pool->call);
    if (secret.count >= SHORTEST_SECRET) {
        set_value(&known->secrets, cleaned_text(&scratch, secret, false), 0);
    }
}

static bool is_common(Pool *pool, const Tokenizer *tokenizer, Text word) {
    Chars spaced = {.pool = pool};
    PUSH(&spaced, ' ');
    for (size_t at = 0; at < word.count; at++) PUSH(&spaced, in_lower_case(word.at[at]));
    return word.count == 2 || count_tokens(pool->call, tokenizer, text_of(spaced)) == 1;
}

static void add_words_of(KnownNames *known, Text typed, Name name, bool only_rare) {
    SCRATCH(scratch, known->names.pool->call);
    Text clean = cleaned_text(&scratch, typed, true), shape = shape_of(&scratch, clean);
    name.is_person = known->model->tagger.types[name.type].kind == PERSON;
    EACH_MATCH(found, RE_NAME_WORD, shape, 0) {
        Text word = within(clean, place_of(found)), key = folded(&scratch, word);
        name.is_common = is_common(&scratch, &known->model->tokenizer, word);
        // The "of" and "the" in a firm's name are no names.
        bool counts_if_common =
            !only_rare && (name.is_person || (is_title(word) && word.count > 2));
        const Name *before = find_name(known, key);
        if ((name.is_common && !counts_if_common) ||
            (before && (before->is_person || !name.is_person))) {
            continue;
        }
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the list is not null
        PUSH(&known->names, name);
        if (!failed(scratch.call)) set_value(&known->by_word, key, known->names.count - 1);
    }
}

// An address that the model took for a name has plain words in it.
void add_name(KnownNames *known, Text typed, size_t type, double score) {
    if (index_of(typed, '@') != NONE || index_of(typed, '/') != NONE) return;
    add_words_of(known, typed, (Name){.type = type, .score = score}, false);
}

// A rare word before the @ of an e-mail address is most often a person's name.
void add_mailbox(KnownNames *known, Text typed, size_t person) {
    add_words_of(known, typed, (Name){.type = person, .score = 1}, true);
}

// A common word counts only beside an initial, or beside another name.
static const Name *person_beside(const KnownNames *known, Text affix, Text rest) {
    const Name *name = find_name(known, affix);
    if (!name || !name->is_person) return NULL;
    return !name->is_common || rest.count == 1 || find_name(known, rest) ? name : NULL;
}

// A person's name at the start or the end of a part: "mkowalczyk".
static const Name *at_an_end(const KnownNames *known, Text word) {
    const Name *name = NULL;
    for (size_t length = LEAST_AFFIX_LENGTHS;
         !name && length < lesser(word.count, MOST_AFFIX_LENGTHS + 1); length++) {
        size_t cut = word.count - length;
        name = person_beside(known, slice(word, 0, length), slice(word, length, NONE));
        if (!name) name = person_beside(known, slice(word, cut, NONE), slice(word, 0, cut));
    }
    return name;
}

static bool has_own_capital(const Scan *scan, Place part) {
    return holds(RE_INSIDE_A_SENTENCE, slice(scan->shape, 0, part.start), minus(part.start, 2)) &&
           is_title(within(scan->text, part));
}

static void add_if_repeat(Marks *marks, const KnownNames *known, const Scan *scan,
                          const Hint *hints, Place part, bool is_compound) {
    SCRATCH(scratch, marks->pool->call);
    Text word = folded(&scratch, within(scan->text, part));
    const Name *name = find_name(known, word);
    if (!name && is_compound) name = at_an_end(known, word);
    if (name && (!name->is_common || hints[origin_at(&scan->clean, part.start)].probability > 0 ||
                 (name->is_person && (is_compound || has_own_capital(scan, part))))) {
        add_placed(marks, scan, part, name->type, name->score);
    }
}

void add_repeats(Marks *marks, const KnownNames *known, const Scan *scan, const Hint *hints) {
    EACH_MATCH(token, RE_TOKEN, scan->shape, 0) {
        SCRATCH(scratch, marks->pool->call);
        Place place = place_of(token);
        Text typed = within(scan->text, place);
        bool is_compound = holds(RE_COMPOUND, within(scan->shape, place), 0);
        if (look_up(&known->secrets, typed) != NONE) {
            add_placed(marks, scan, place, known->model->tagger.identifiers[ID_SECRET], 1);
        } else if (find_name(known, folded(&scratch, typed))) {
            add_if_repeat(marks, known, scan, hints, place, is_compound);
        } else {
            EACH_MATCH(part, RE_PART, slice(scan->shape, 0, place.end), place.start) {
                add_if_repeat(marks, known, scan, hints, place_of(part), is_compound);
            }
        }
    }
}
