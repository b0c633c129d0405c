// Named entities, or any tag for each word: tagger.py.
#include "tagging.h"

static const char *type_names(Pool *pool, const Tagger *tagger, bool own) {
    Chars names = {.pool = pool};
    for (size_t at = 0; at < tagger->type_count; at++) {
        if (own ? !tagger->types[at].is_own : !tagger->types[at].is_identifier) continue;
        if (names.count) append(&names, TEXT(U", "));
        append(&names, tagger->types[at].text);
    }
    return to_utf8(pool, text_of(names)).bytes;
}

// The asked types, or else all. A misspelt one would leave its entities in plain sight.
static bool choose_types(Request *request, bool *wanted) {
    const Tagger *tagger = &request->model->tagger;
    const char *const *labels = request->options.labels;
    for (size_t at = 0; !labels && at < tagger->type_count; at++) {
        wanted[at] = tagger->types[at].is_own || tagger->types[at].is_identifier;
    }
    bool are_known = !labels || *labels;
    for (; are_known && labels && *labels; labels++) {
        size_t type = look_up(&tagger->by_name, from_string(&request->scratch, *labels));
        are_known =
            type != NONE && (tagger->types[type].is_own || tagger->types[type].is_identifier);
        if (are_known) wanted[type] = true;
    }
    if (are_known) return true;
    return fail(&request->call, EDGEBERT_INPUT_ERROR,
                "Give a list of this model's entity types. It has %s. Any model also finds %s.",
                type_names(&request->scratch, tagger, true),
                type_names(&request->scratch, tagger, false));
}

bool read_settings(Tagging *tagging, Pool *pool, double default_threshold) {
    static const char *const units[] = {"sentence", "paragraph", "window"};
    Request *request = &tagging->request;
    const edgebert_options *options = &request->options;
    const Tagger *tagger = &request->model->tagger;
    size_t unit = options->unit ? 0 : tagger->unit;
    while (options->unit && unit < COUNT(units) && !is_named(options->unit, units[unit])) unit++;
    if (unit == COUNT(units)) {
        return fail(&request->call, EDGEBERT_INPUT_ERROR,
                    "unit must be \"sentence\", \"paragraph\" or \"window\".");
    }
    tagging->settings = (Settings){
        .unit = (Unit)unit,
        .recases = options->recase == UNSET ? tagger->recases : options->recase,
        .threshold = options->threshold == UNSET ? default_threshold : options->threshold,
        .wanted = NEW(pool, bool, tagger->type_count + 1),
    };
    return tagging->settings.wanted && choose_types(request, tagging->settings.wanted);
}

void give_entities(Request *request, const Input *input, Marks marks) {
    edgebert_entity *entities = NEW(&request->result_pool, edgebert_entity, marks.count);
    if (!entities) return;
    Counter counter = {.text = input->text};
    for (size_t at = 0; at < marks.count; at++) {
        Mark mark = marks.at[at];
        const char *label = request->model->tagger.types[mark.type].name;
        entities[at] = (edgebert_entity){label, mark.score, span_of(&counter, mark.place)};
    }
    ((edgebert_tagged *)request->results)[input->number] =
        (edgebert_tagged){entities, marks.count, {NULL, 0}};
}

static float doubt_of(const EntityReader *reader, const Row *row) {
    size_t count = reader->model->info.label_count;
    float doubt = 0;
    for (size_t word = 0; word < row->word_count; word++) {
        softmax(logits_of(reader->model, row, word), count, reader->probabilities);
        doubt += 1 - reader->probabilities[likeliest(reader->probabilities, count)];
    }
    return doubt;
}

// Of a headline's two readings, the surer one counts.
static void decode_entities(Request *request, Pool *scratch, const Input *input) {
    Marks entities = {.pool = scratch};
    EntityReader reader = new_entity_reader((Tagging *)request, input->text, &entities);
    for (size_t at = 0; at < input->row_count && goes_on(&request->call); at++) {
        const Row *row = &input->rows[at];
        if (at + 1 < input->row_count && row[1].spelling == RIVAL) {
            row += doubt_of(&reader, row + 1) < doubt_of(&reader, row);
            at++;
        }
        read_entities(&reader, row);
    }
    finish_entity(&reader);
    give_entities(request, input, entities);
}

edgebert_status edgebert_tag(const edgebert_model *model, const edgebert_text *texts, size_t count,
                             const edgebert_options *options, const edgebert_tagged **tagged,
                             edgebert_error *error) {
    Tagging tagging = {.request = {.add_rows = add_tagging_rows, .decode = decode_entities}};
    Request *request = &tagging.request;
    unsigned taken = TAKES_THRESHOLD | TAKES_RECASE | TAKES_UNIT;
    if (start_request(request, "tag", model, TAGGING, options, taken, error) &&
        read_settings(&tagging, &request->scratch, UNSET) &&
        new_results(request, count, sizeof **tagged)) {
        process(request, texts, NULL, count);
    }
    return finish_request(request, (void *)tagged);
}
