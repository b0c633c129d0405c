// What a tagger's outputs say of a text that is to be redacted: names.py.
#include "tagging.h"

typedef struct {
    const Model *model;
    const Settings *settings;
    Names *names;
    float *probabilities, *by_type;       // room for one word's
    double thresholds[BOLD + 1][NO_KIND]; // by spelling, and by kind
} NameReader;

static void sum_by_type(const NameReader *reader, const float *logits) {
    const Tagger *tagger = &reader->model->tagger;
    size_t labels = reader->model->info.label_count;
    softmax(logits, labels, reader->probabilities);
    for (size_t type = 0; type <= tagger->type_count; type++) reader->by_type[type] = 0;
    for (size_t at = 0; at < labels; at++) {
        reader->by_type[tagger->tags[at].type] += reader->probabilities[at];
    }
}

// Guessed capitals make false names, so there a word must pass a higher threshold.
static bool is_doubted(const NameReader *reader, Spelling spelling) {
    const Tagger *tagger = &reader->model->tagger;
    for (size_t type = 0; spelling != TYPED && type < tagger->type_count; type++) {
        if (reader->by_type[type] > reader->thresholds[spelling][tagger->types[type].kind]) {
            return false;
        }
    }
    return spelling != TYPED;
}

static void note_word(const NameReader *reader, Place place) {
    size_t types = reader->model->tagger.type_count;
    float *by_type = reader->by_type, in_any = 0, in_wanted = 0;
    for (size_t type = 0; type < types; type++) in_any += by_type[type];
    if (in_any <= (float)(FAINT * reader->settings->threshold)) return;
    Hint hint = {in_any, (uint32_t)likeliest(by_type, types)},
         *old = &reader->names->hints[place.start];
    if (in_any > old->probability || (in_any == old->probability && hint.type > old->type)) {
        *old = hint;
    }
    for (size_t type = 0; type < types; type++) {
        if (!reader->settings->wanted[type]) by_type[type] = 0;
        in_wanted += by_type[type];
    }
    if (in_wanted > SURE) {
        PUSH(&reader->names->sure_words, {place, likeliest(by_type, types), in_wanted});
    }
}

static void read_words(const NameReader *reader, const Row *row) {
    const Model *model = reader->model;
    for (size_t word = 0; word < row->word_count; word++) {
        float *logits = logits_of(model, row, word);
        sum_by_type(reader, logits);
        if (is_doubted(reader, row->spelling)) {
            for (size_t at = 0; at < model->info.label_count; at++) {
                logits[at] = model->tagger.tags[at].prefix == 'O' ? CERTAIN : 0;
            }
            if (row->spelling == BOLD) continue;
        }
        note_word(reader, row->words[word].place);
    }
}

Names read_names(Pool *pool, const Tagging *tagging, const Input *input) {
    static const double powers[][NO_KIND] = {[RESTORED] = RESTORED_POWERS, [BOLD] = BOLD_POWERS};
    const Model *model = tagging->request.model;
    Names names = {{.pool = pool}, {.pool = pool}, NEW(pool, Hint, input->text.count + 1)};
    NameReader reader = {model, &tagging->settings, &names,
                         .probabilities = NEW(pool, float, model->info.label_count),
                         .by_type = NEW(pool, float, model->tagger.type_count + 1)};
    for (size_t spelling = RESTORED; spelling <= BOLD; spelling++) {
        for (size_t kind = 0; kind < NO_KIND; kind++) {
            reader.thresholds[spelling][kind] =
                power(tagging->settings.threshold, powers[spelling][kind]);
        }
    }
    EntityReader first = new_entity_reader(tagging, input->text, &names.entities);
    first.scores_by_surest = true;
    EntityReader bold = first;
    for (size_t at = 0; at < input->row_count && goes_on(pool->call); at++) {
        const Row *row = &input->rows[at];
        read_words(&reader, row);
        read_entities(row->spelling == BOLD ? &bold : &first, row);
    }
    finish_entity(&first);
    finish_entity(&bold);
    return names;
}
