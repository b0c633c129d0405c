// From each word's logits to entities with offsets: entities.py.
#include "tagging.h"

size_t likeliest(const float *values, size_t count) {
    size_t best = 0;
    for (size_t at = 1; at < count; at++) {
        if (values[at] > values[best]) best = at;
    }
    return best;
}

void softmax(const float *logits, size_t count, float *probabilities) {
    float top = logits[likeliest(logits, count)], sum = 0;
    for (size_t at = 0; at < count; at++) {
        sum += probabilities[at] = (float)exponential(logits[at] - top);
    }
    for (size_t at = 0; at < count; at++) probabilities[at] /= sum;
}

// With a threshold, a word that lost to O is kept if it may well be of a wanted type.
static size_t choose_label(const EntityReader *reader, const float *logits) {
    const Tag *tags = reader->model->tagger.tags;
    size_t count = reader->model->info.label_count, best = NONE;
    float inside = 0, wanted = 0;
    softmax(logits, count, reader->probabilities);
    for (size_t at = 0; at < count; at++) {
        if (tags[at].prefix != 'O') inside += reader->probabilities[at];
        if (!reader->settings->wanted[tags[at].type]) continue;
        wanted += reader->probabilities[at];
        if (best == NONE || logits[at] > logits[best]) best = at;
    }
    double threshold = reader->settings->threshold;
    bool is_kept =
        threshold != UNSET && inside >= (float)threshold && wanted >= (float)LEAST_SHARE * inside;
    return is_kept && best != NONE ? best : likeliest(logits, count);
}

// Of the word that the model read, so that "&quot;" is punctuation.
static Text shape_of_word(Pool *pool, Text text, Place word) {
    return shape_of(pool, cleaned_text(pool, within(text, word), false));
}

// The other half of a bracket or a quotation mark, or 0.
static Char partner_of(Text mark, bool opens) {
    Text openers = TEXT(BRACKETS_FROM), closers = TEXT(BRACKETS_TO);
    if (mark.count != 1) return 0;
    return char_at(opens ? closers : openers, index_of(opens ? openers : closers, mark.at[0]));
}

static bool is_paired(Text mark, bool opens, Text core) {
    Char partner = partner_of(mark, opens);
    if (!partner) return false;
    size_t own = count_of(core, mark.at[0]);
    return partner == mark.at[0] ? own % 2 == 1 : count_of(core, partner) > own;
}

// Whether a word that touches the entity joins it, whatever its own tag. A model that tags the
// start of "al-Qaeda", "$5" or "(555)" may have learned them as one word each.
static bool binds(const EntityReader *reader, Place next) {
    if (reader->model->tagger.tags_every_word) return false;
    SCRATCH(scratch, reader->words.pool->call);
    Text text = reader->text;
    Place word = LAST(&reader->words);
    Text shape = shape_of_word(&scratch, text, word);
    if (!holds(RE_SOLID, shape, 0)) {
        bool follows_space = !word.start || has(char_at(text, word.start - 1), IS_SPACE);
        return follows_space && has(char_at(text, next.start), IS_ALNUM);
    }
    if (LAST(&shape) == '-' || LAST(&shape) == '\'') return true;
    if (reader->words.count < 2) return false;
    Place before = reader->words.at[reader->words.count - 2];
    Char closer = partner_of(within(text, before), true);
    return before.end == word.start && closer && is_char(within(text, next), closer);
}

static bool is_one_of(Text sign, Text signs) {
    return sign.count == 1 && index_of(signs, sign.at[0]) != NONE;
}

// The words' span, less the marks at its ends. Signs stay, and so do brackets that it needs.
static Place without_punctuation(Text text, Places words) {
    size_t first = NONE, last = NONE, solids = 0;
    for (size_t at = 0; at < words.count; at++) {
        SCRATCH(scratch, words.pool->call);
        Text shape = shape_of_word(&scratch, text, words.at[at]);
        if (!holds(RE_SOLID, shape, 0) || (!solids++ && starts(RE_CLITIC, shape, 0))) continue;
        first = lesser(first, at), last = at;
    }
    if (first == NONE) return (Place){0};
    SCRATCH(scratch, words.pool->call);
    Place place = {words.at[first].start, words.at[last].end};
    Text core = within(text, place);
    if (first > 0) {
        Place word = words.at[first - 1];
        Text sign = shape_of_word(&scratch, text, word);
        bool is_sign = is_one_of(sign, TEXT(U"#@+")) ||
                       (is_char(sign, '-') && has(char_at(core, 0), IS_DIGIT));
        if (is_char(sign, '$') || (word.end == place.start && is_sign) ||
            is_paired(within(text, word), true, core)) {
            place.start = word.start;
        }
    }
    if (last + 1 < words.count) {
        Place word = words.at[last + 1];
        Text sign = shape_of_word(&scratch, text, word);
        bool is_sign = word.start == place.end && is_one_of(slice(sign, 0, 1), TEXT(U"#+"));
        if (is_one_of(sign, TEXT(U"$%")) || is_sign || is_paired(within(text, word), false, core)) {
            place.end = word.end;
        }
    }
    return place;
}

EntityReader new_entity_reader(const Tagging *tagging, Text text, Marks *entities) {
    const Model *model = tagging->request.model;
    return (EntityReader){model,
                          &tagging->settings,
                          text,
                          .entities = entities,
                          .probabilities = NEW(entities->pool, float, model->info.label_count),
                          .words.pool = entities->pool};
}

void finish_entity(EntityReader *reader) {
    if (!reader->words.count) return;
    Text text = reader->text;
    Place place = {reader->words.at[0].start, LAST(&reader->words).end};
    bool is_plain =
        has(char_at(text, place.start), IS_ALNUM) && has(char_at(text, place.end - 1), IS_ALNUM);
    if (!is_plain && !reader->model->tagger.tags_every_word) {
        place = without_punctuation(text, reader->words);
    }
    double score =
        reader->scores_by_surest ? reader->score : reader->score / (double)reader->scored;
    if (place.start != place.end) PUSH(reader->entities, {place, reader->type, score});
    reader->words.count = reader->scored = 0;
    reader->score = 0;
}

void read_entities(EntityReader *reader, const Row *row) {
    if (!reader->probabilities) return;
    if (row->starts_unit) finish_entity(reader);
    for (size_t at = 0; at < row->word_count; at++) {
        Place place = row->words[at].place;
        if (reader->words.count && LAST(&reader->words).end == place.start &&
            binds(reader, place)) {
            PUSH(&reader->words, place);
            continue;
        }
        size_t label = choose_label(reader, logits_of(reader->model, row, at));
        Tag tag = reader->model->tagger.tags[label];
        bool continues =
            reader->is_open && tag.type == reader->type && (tag.prefix == 'I' || tag.prefix == 'E');
        if (!continues) finish_entity(reader);
        if (!reader->settings->wanted[tag.type]) continue;
        reader->type = tag.type;
        reader->is_open = tag.prefix == 'B' || tag.prefix == 'I';
        PUSH(&reader->words, place);
        double score = reader->probabilities[label];
        if (!reader->scores_by_surest) score += reader->score;
        if (score > reader->score) reader->score = score;
        reader->scored++;
    }
}
