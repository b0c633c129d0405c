// Decide what to hide in a text: a tagger's entities, their repeats, and identifiers: redaction.py.
#include "tagging.h"

// What a text's form shows, whatever the model says.
typedef struct {
    Marks no_names; // greetings, the names of fields, and markup
    Marks mailboxes;
    Marks by_type[ID_TYPES];
} Forms;

static WordKind kind_at(const Tagger *tagger, Hint hint, double least) {
    return hint.probability > 0 && hint.probability >= least ? tagger->types[hint.type].kind
                                                             : NO_KIND;
}

static void add_identifiers(Forms *forms, const Tagger *tagger, const Scan *scan, Marks found) {
    for (size_t at = 0; at < found.count; at++) {
        Mark mark = found.at[at];
        add_placed(&forms->by_type[mark.type], scan, mark.place, tagger->identifiers[mark.type], 1);
    }
}

static void find_forms(Forms *forms, const Tagging *tagging, Text text, Place part,
                       const Hint *hints) {
    const Tagger *tagger = &tagging->request.model->tagger;
    SCRATCH(scratch, forms->no_names.pool->call);
    Scan scan = scan_part(&scratch, text, part);
    EACH_MATCH(found, RE_NO_NAME, scan.shape, 0) {
        // The model is this sure of the "Tel" in "Tel Aviv".
        WordKind kind =
            kind_at(tagger, hints[origin_at(&scan.clean, found.start)], SURER_THAN_A_LIST);
        bool is_name =
            (kind == PERSON || kind == PLACE) && is_title(within(scan.shape, place_of(found)));
        if (!is_name) add_placed(&forms->no_names, &scan, place_of(found), tagger->type_count, 1);
    }
    EACH_MATCH(found, RE_MAILBOX, scan.shape, 0)
    add_placed(&forms->mailboxes, &scan, place_of(found), 0, 1);
    unsigned wanted = 0;
    for (size_t id = 0; id < ID_TYPES; id++) {
        wanted |= (unsigned)tagging->settings.wanted[tagger->identifiers[id]] << id;
    }
    if (wanted) {
        add_identifiers(forms, tagger, &scan, identifiers(&scratch, scan.text, scan.shape, wanted));
    }
    uint8_t *kinds = wanted >> ID_ADDRESS & 1 ? NEW(&scratch, uint8_t, scan.text.count) : NULL;
    if (!kinds) return;
    for (size_t at = 0; at < scan.text.count; at++) {
        kinds[at] = (uint8_t)kind_at(tagger, hints[origin_at(&scan.clean, at)],
                                     tagging->settings.threshold);
    }
    add_identifiers(forms, tagger, &scan, addresses(&scratch, scan.shape, kinds));
}

static void teach(KnownNames *known, const Tagging *tagging, Text text, Marks sure_words,
                  const Forms *forms, Marks identified) {
    const Tagger *tagger = &known->model->tagger;
    SCRATCH(scratch, sure_words.pool->call);
    // A key or an address's "example" says nothing of the words elsewhere.
    Marks cover = {.pool = &scratch};
    add_marks(&cover, forms->no_names);
    for (size_t at = 0; at < identified.count; at++) {
        if (identified.at[at].type != tagger->identifiers[ID_ADDRESS]) {
            PUSH(&cover, identified.at[at]);
        }
    }
    merge_marks(&cover);
    merge_marks(&sure_words);
    Marks sure = uncovered(&scratch, text, sure_words, cover);
    for (size_t at = 0; at < sure.count; at++) {
        add_name(known, within(text, sure.at[at].place), sure.at[at].type, sure.at[at].score);
    }
    size_t person = 0;
    while (person < tagger->type_count &&
           !(tagging->settings.wanted[person] && tagger->types[person].kind == PERSON)) {
        person++;
    }
    for (size_t at = 0; person < tagger->type_count && at < forms->mailboxes.count; at++) {
        add_mailbox(known, within(text, forms->mailboxes.at[at].place), person);
    }
    for (size_t at = 0; at < identified.count; at++) {
        if (identified.at[at].type == tagger->identifiers[ID_SECRET]) {
            add_secret(known, within(text, identified.at[at].place));
        }
    }
}

// Where the model is unsure what a known person's name is, it is that person.
static void prefer_known_people(const Tagger *tagger, Marks entities, Marks repeats) {
    for (size_t at = 0, next = 0; at < entities.count; at++) {
        Mark *entity = &entities.at[at];
        while (next < repeats.count && repeats.at[next].place.end < entity->place.end) next++;
        if (next == repeats.count) return;
        Mark repeat = repeats.at[next];
        bool is_same =
            repeat.place.start == entity->place.start && repeat.place.end == entity->place.end;
        if (is_same && entity->score < SURE && tagger->types[repeat.type].kind == PERSON) {
            *entity = repeat;
        }
    }
}

// A repeat joins a neighbour of its own type, as the two words of "tom okafor" do.
static Marks with_repeats(Pool *pool, Text text, Marks entities, Marks repeats) {
    Marks added = uncovered(pool, text, repeats, entities), layer = {.pool = pool};
    bool last_was_added = false;
    for (size_t entity = 0, repeat = 0; entity + repeat < entities.count + added.count;) {
        bool is_added =
            entity == entities.count ||
            (repeat < added.count && added.at[repeat].place.end <= entities.at[entity].place.start);
        Mark mark = is_added ? added.at[repeat++] : entities.at[entity++];
        Mark last = layer.count ? LAST(&layer) : mark;
        Text gap = slice(text, last.place.end, mark.place.start);
        bool is_beside = layer.count && (is_char(gap, ' ') || is_char(gap, '-'));
        if (is_beside && last.type == mark.type && (is_added || last_was_added)) {
            LAST(&layer).place.end = mark.place.end;
            if (mark.score > last.score) LAST(&layer).score = mark.score;
        } else {
            PUSH(&layer, mark);
        }
        last_was_added = is_added;
    }
    return layer;
}

Marks hidden_marks(Pool *pool, const Tagging *tagging, const Input *input, KnownNames *known) {
    Text text = input->text;
    Names names = read_names(pool, tagging, input);
    Places parts = text_parts(pool, text);
    Forms forms = {.no_names.pool = pool, .mailboxes.pool = pool};
    for (size_t id = 0; id < ID_TYPES; id++) forms.by_type[id].pool = pool;
    for (size_t at = 0; at < parts.count && goes_on(pool->call); at++) {
        find_forms(&forms, tagging, text, parts.at[at], names.hints);
    }
    merge_marks(&forms.no_names);
    Marks hidden = {.pool = pool}, repeats = {.pool = pool};
    for (size_t id = 0; id < ID_TYPES; id++) {
        merge_marks(&forms.by_type[id]);
        stack_under(&hidden, text, forms.by_type[id]);
    }
    teach(known, tagging, text, names.sure_words, &forms, hidden);
    bool knows_any = known->by_word.count || known->secrets.count;
    for (size_t at = 0; knows_any && at < parts.count && goes_on(pool->call); at++) {
        SCRATCH(scratch, pool->call);
        Scan scan = scan_part(&scratch, text, parts.at[at]);
        add_repeats(&repeats, known, &scan, names.hints);
    }
    merge_marks(&repeats);
    merge_marks(&names.entities);
    prefer_known_people(&known->model->tagger, names.entities, repeats);
    Marks layer = with_repeats(pool, text, names.entities, repeats);
    stack_under(&hidden, text, uncovered(pool, text, layer, forms.no_names));
    return hidden;
}

// Each stretch becomes "[TYPE]". One that is wrapped across lines leaves its line ends.
static void decode_redaction(Request *request, Pool *scratch, const Input *input) {
    KnownNames known = new_known_names(scratch, request->model);
    Marks hidden = hidden_marks(scratch, (Tagging *)request, input, &known);
    give_entities(request, input, hidden);
    Text text = input->text;
    Chars redacted = {.pool = scratch};
    size_t done = 0;
    for (size_t at = 0; at < hidden.count; at++) {
        Place place = hidden.at[at].place;
        append(&redacted, slice(text, done, place.start));
        PUSH(&redacted, '[');
        append(&redacted, request->model->tagger.types[hidden.at[at].type].text);
        PUSH(&redacted, ']');
        EACH_MATCH(line_end, RE_LINE_END, slice(text, 0, place.end), place.start) {
            append(&redacted, within(text, place_of(line_end)));
        }
        done = place.end;
    }
    append(&redacted, slice(text, done, NONE));
    ((edgebert_tagged *)request->results)[input->number].redacted =
        to_utf8(&request->result_pool, text_of(redacted));
}

edgebert_status edgebert_redact(const edgebert_model *model, const edgebert_text *texts,
                                size_t count, const edgebert_options *options,
                                const edgebert_tagged **tagged, edgebert_error *error) {
    Tagging tagging = {.request = {.add_rows = add_redaction_rows, .decode = decode_redaction}};
    Request *request = &tagging.request;
    if (start_request(request, "redact", model, TAGGING, options, REDACTION_OPTIONS, error) &&
        read_settings(&tagging, &request->scratch, REDACTION_THRESHOLD) &&
        new_results(request, count, sizeof **tagged)) {
        process(request, texts, NULL, count);
    }
    return finish_request(request, (void *)tagged);
}
