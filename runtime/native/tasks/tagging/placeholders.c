// Which placeholder stands for what: redactor.py.
#include "placeholders.h"

// A name's words without case, joined by spaces.
static Text words_of(Pool *pool, Text name) {
    Chars folded = {.pool = pool}, words = {.pool = pool};
    append_casefolded(&folded, cleaned_text(pool, name, true));
    for (Place word = {0}; split(text_of(folded), &word);) {
        if (words.count) PUSH(&words, ' ');
        append(&words, within(text_of(folded), word));
    }
    return text_of(words);
}

static size_t count_words(Text words) { return count_of(words, ' ') + (words.count > 0); }

static Text letters_of(Pool *pool, Text placeholder) {
    Chars letters = {.pool = pool};
    for (size_t at = 0; at < placeholder.count; at++) {
        if (has(placeholder.at[at], IS_ALNUM)) {
            append_casefolded(&letters, slice(placeholder, at, at + 1));
        }
    }
    return text_of(letters);
}

// A name is the same in any case and spelling. A password or a URL is not.
static Text key_of(Pool *pool, const Tagger *tagger, Text label, Text value) {
    size_t type = look_up(&tagger->by_name, label);
    bool is_exact = type == tagger->literal || (type != NONE && tagger->types[type].is_identifier);
    return is_exact ? joined(pool, TEXT(U"\0"), value) : words_of(pool, value);
}

// A placeholder restores to the fullest and plainest spelling that it stands for.
static size_t quality_of(Pool *pool, Text spelling) {
    bool is_printable = true;
    for (size_t at = 0; at < spelling.count; at++) {
        is_printable &= has(spelling.at[at], IS_PRINTABLE);
    }
    return 4 * count_words(words_of(pool, spelling)) + (is_caseless(spelling) ? 0 : 2) +
           is_printable;
}

static const FullName *full_name_of(const Redactor *redactor, Text word) {
    size_t at = look_up(&redactor->by_word, word);
    return at == NONE ? NULL : &redactor->full_names.at[at];
}

void add_person(Redactor *redactor, Text label, Text value) {
    if (kind_of(label) != PERSON) return;
    SCRATCH(scratch, redactor->pool.call);
    Text full = words_of(&scratch, value);
    if (count_words(full) < 2 || full.count > LONGEST_FULL_NAME) return;
    for (Place word = {0}; split(full, &word);) {
        size_t known = look_up(&redactor->by_word, within(full, word));
        if (known != NONE) {
            FullName *name = &redactor->full_names.at[known];
            name->is_alone &= equal(name->first, full);
            continue;
        }
        PUSH(&redactor->full_names, {copy_text(&redactor->pool, full), true});
        if (failed(scratch.call)) return;
        set_value(&redactor->by_word, within(full, word), redactor->full_names.count - 1);
    }
}

static void give_value(Redactor *redactor, Entry *entry, Text value) {
    Pool *pool = &redactor->pool;
    SCRATCH(scratch, pool->call);
    Entry given = *entry;
    given.value = copy_text(pool, value);
    given.key =
        copy_text(pool, key_of(&scratch, &redactor->known.model->tagger, entry->label, value));
    given.quality = quality_of(&scratch, value);
    if (!failed(pool->call)) *entry = given;
}

static size_t add_entry(Redactor *redactor, Text placeholder, Text value) {
    SCRATCH(scratch, redactor->pool.call);
    Entry entry = {.placeholder = copy_text(&redactor->pool, placeholder)};
    Match parts;
    match_to_end(RE_PLACEHOLDER, entry.placeholder, 0, &parts);
    entry.label = within(entry.placeholder, parts.group);
    give_value(redactor, &entry, value);
    if (!failed(scratch.call)) PUSH(&redactor->entries, entry);
    if (failed(scratch.call)) return NONE;
    set_value(&redactor->by_placeholder, placeholder, redactor->entries.count - 1);
    set_value(&redactor->by_letters, letters_of(&scratch, placeholder),
              redactor->entries.count - 1);
    return redactor->entries.count - 1;
}

// Only the stored spelling has a key, so a saved mapping behaves as the live one does.
static void keep(Redactor *redactor, size_t number, Text value) {
    if (number == NONE) return;
    const Tagger *tagger = &redactor->known.model->tagger;
    SCRATCH(scratch, redactor->pool.call);
    Entry *entry = &redactor->entries.at[number];
    if (quality_of(&scratch, value) > entry->quality) {
        set_value(&redactor->by_key, entry->key, NONE);
        give_value(redactor, entry, value);
    }
    set_value(&redactor->by_key, entry->key, number);
    add_person(redactor, entry->label, value);
    size_t type = look_up(&tagger->by_name, entry->label);
    if (type == NONE || !redactor->settings.wanted[type]) return;
    if (type == tagger->identifiers[ID_SECRET]) add_secret(&redactor->known, value);
    if (!tagger->types[type].is_identifier) add_name(&redactor->known, value, type, 1);
}

// The entry of a person's full name, or of one of its words that nobody else has.
static size_t entry_of_person(const Redactor *redactor, Text words) {
    Text full = words;
    if (words.count > LONGEST_FULL_NAME) return NONE;
    if (count_words(words) == 1) {
        const FullName *known = full_name_of(redactor, words);
        if (!known || !known->is_alone) return NONE;
        full = known->first;
    }
    size_t number = look_up(&redactor->by_key, full);
    for (Place word = {0}; number == NONE && split(full, &word);) {
        const FullName *known = full_name_of(redactor, within(full, word));
        number = known && known->is_alone ? look_up(&redactor->by_key, within(full, word)) : NONE;
        if (number != NONE && kind_of(redactor->entries.at[number].label) != PERSON) number = NONE;
    }
    return number;
}

static size_t last_number(const Redactor *redactor, Text label) {
    size_t number = look_up(&redactor->counts, label);
    return number == NONE ? 0 : number;
}

static Text next_placeholder(Redactor *redactor, Pool *pool, Text label) {
    size_t number = last_number(redactor, label) + 1, unit = 1;
    set_value(&redactor->counts, label, number);
    Chars placeholder = {.pool = pool};
    PUSH(&placeholder, '[');
    append(&placeholder, label);
    PUSH(&placeholder, '_');
    while (number / unit >= 10) unit *= 10;
    for (; unit; unit /= 10) PUSH(&placeholder, (Char)('0' + number / unit % 10));
    PUSH(&placeholder, ']');
    return text_of(placeholder);
}

Text placeholder_for(Redactor *redactor, Text text, Mark mark) {
    const Tagger *tagger = &redactor->known.model->tagger;
    const EntityType *type = &tagger->types[mark.type];
    SCRATCH(scratch, redactor->pool.call);
    Text value = within(text, mark.place);
    // In "cv_Nair.docx", the full name would restore another file's name.
    bool touches = index_of(TEXT(U"_@/"), char_at(text, mark.place.start - 1)) != NONE ||
                   starts(RE_IN_A_COMPOUND, text, mark.place.end);
    size_t number = type->kind == PERSON && !touches
                        ? entry_of_person(redactor, words_of(&scratch, value))
                        : NONE;
    if (number == NONE) {
        number = look_up(&redactor->by_key, key_of(&scratch, tagger, type->text, value));
    }
    if (number == NONE) {
        number = add_entry(redactor, next_placeholder(redactor, &scratch, type->text), value);
    }
    keep(redactor, number, value);
    return number == NONE ? TEXT(U"") : redactor->entries.at[number].placeholder;
}

static void add_saved(Redactor *redactor, edgebert_placeholder saved, size_t place) {
    const Tagger *tagger = &redactor->known.model->tagger;
    Call *call = redactor->pool.call;
    SCRATCH(scratch, call);
    if (!check_text(call, saved.placeholder, "Placeholder", place) ||
        !check_text(call, saved.value, "Value", place)) {
        return;
    }
    Text placeholder = decoded(&scratch, saved.placeholder), value = decoded(&scratch, saved.value);
    Match parts;
    if (!match_to_end(RE_PLACEHOLDER, placeholder, 0, &parts) ||
        look_up(&redactor->by_placeholder, placeholder) != NONE) {
        fail(call, EDGEBERT_INPUT_ERROR,
             "mapping takes a redactor's own, with each placeholder once, such as \"[PER_1]\" for "
             "\"Ada\".");
        return;
    }
    Text label = within(placeholder, parts.group);
    size_t number = 0, last = last_number(redactor, label);
    for (size_t at = parts.group.end + 1; at + 1 < placeholder.count; at++) {
        number = 10 * number + placeholder.at[at] - '0';
    }
    if (!last && look_up(&tagger->by_name, label) == NONE) {
        PUSH(&redactor->labels, copy_text(&redactor->pool, label));
    }
    set_value(&redactor->counts, label, greater(number, last));
    keep(redactor, add_entry(redactor, placeholder, value), value);
}

static bool precedes_label(const void *first, const void *second) {
    return precedes_text(*(const Text *)first, *(const Text *)second);
}

void start_placeholders(Redactor *redactor, const Model *model, const edgebert_placeholder *mapping,
                        size_t count) {
    Pool *pool = &redactor->pool;
    redactor->known = new_known_names(pool, model);
    redactor->entries.pool = redactor->full_names.pool = redactor->labels.pool = pool;
    redactor->by_placeholder = redactor->by_letters = redactor->by_key = (Trie){.pool = pool};
    redactor->by_word = redactor->counts = (Trie){.pool = pool};
    if (count && !mapping) {
        fail(pool->call, EDGEBERT_INPUT_ERROR, "There is a count of entries, and no mapping.");
        return;
    }
    for (size_t at = 0; at < count && !failed(pool->call); at++) {
        add_saved(redactor, mapping[at], at);
    }
    for (size_t at = 0; at < model->tagger.type_count; at++) {
        PUSH(&redactor->labels, model->tagger.types[at].text);
    }
    sort(pool->call, redactor->labels.at, redactor->labels.count, sizeof(Text), precedes_label);
}

static bool has_in_any_case(Text text, size_t start, Text label) {
    for (size_t at = 0; at < label.count; at++) {
        Char typed = char_at(text, start + at), own = label.at[at];
        if (in_lower_case(typed) != in_lower_case(own) &&
            in_upper_case(typed) != in_upper_case(own)) {
            return false;
        }
    }
    return true;
}

bool find_placeholder(const Redactor *redactor, Text text, Place *found) {
    for (size_t start = found->end; start < text.count; start++) {
        for (size_t form = 0; form < COUNT(AROUND_A_LABEL); form++) {
            Match before, after;
            if (!match_at(AROUND_A_LABEL[form].before, text, start, &before)) continue;
            for (size_t at = 0; at < redactor->labels.count; at++) {
                Text label = redactor->labels.at[at];
                if (!has_in_any_case(text, before.end, label) ||
                    !match_at(AROUND_A_LABEL[form].after, text, before.end + label.count, &after)) {
                    continue;
                }
                *found = (Place){start, after.end};
                return true;
            }
        }
    }
    return false;
}

const Entry *entry_for(const Redactor *redactor, Text written) {
    SCRATCH(scratch, redactor->pool.call);
    size_t number = look_up(&redactor->by_letters, letters_of(&scratch, written));
    return number == NONE ? NULL : &redactor->entries.at[number];
}
