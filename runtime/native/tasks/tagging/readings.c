// Cut a text into the rows that a tagger reads, in each of its spellings: windows.py, readings.py.
#include "tagging.h"

typedef enum { AS_TYPED, IF_CASELESS, BOLDLY } Recasing;

// Empty if it need not be read.
static Text recased(Pool *pool, const Tokenizer *tokenizer, Text text, Recasing recasing) {
    if (recasing == AS_TYPED) return text;
    Text likely = is_caseless(text) ? restored(pool, tokenizer, text, false) : text;
    if (recasing == IF_CASELESS) return likely;
    Chars spaced = {.pool = pool}; // as in to_ada_lovelace
    for (size_t at = 0; at < text.count; at++) {
        PUSH(&spaced, text.at[at] == '_' ? ' ' : text.at[at]);
    }
    Text bold = restored(pool, tokenizer, text_of(spaced), true);
    return equal(bold, likely) ? TEXT(U"") : bold;
}

static void read_part(const Tagging *tagging, Text text, Place part, Recasing recasing, IdList *ids,
                      Words *words) {
    const Tokenizer *tokenizer = &tagging->request.model->tokenizer;
    SCRATCH(scratch, ids->pool->call);
    Tracked clean = cleaned(&scratch, within(text, part), tagging->settings.unit != WINDOW);
    Text read = recased(&scratch, tokenizer, chars_of(&clean), recasing);
    Tokens tokens = tokenize(&scratch, tokenizer, read);
    Words own = written_words(&scratch, read, tokens);
    if (!RESERVE(words, own.count) || !RESERVE(ids, tokens.count)) return;
    for (size_t at = 0; at < own.count; at++) {
        Place place = own.at[at].place;
        PUSH(words, {ids->count + own.at[at].token,
                     {part.start + origin_at(&clean, place.start),
                      part.start + origin_at(&clean, place.end)}});
    }
    for (size_t at = 0; at < tokens.count; at++) PUSH(ids, tokens.at[at].id);
}

// A row for the unit, or overlapping ones where it is too long.
static void add_unit_rows(const Tagging *tagging, Batch *batch, Text text, Place unit,
                          Recasing recasing, Spelling spelling) {
    const Model *model = batch->model;
    SCRATCH(scratch, batch->pool->call);
    IdList ids = {.pool = &scratch};
    Words words = {.pool = batch->pool};
    Places parts = text_parts(&scratch, within(text, unit));
    for (size_t at = 0; at < parts.count && goes_on(scratch.call); at++) {
        Place part = {unit.start + parts.at[at].start, unit.start + parts.at[at].end};
        read_part(tagging, text, part, recasing, &ids, &words);
    }
    const Template *template = &model->tokenizer.single;
    size_t limit =
        lesser(model->info.max_length, tagging->settings.unit == SENTENCE ? SENTENCE_TOKENS : NONE);
    Windows windows = sliding_windows(&scratch, ids.count, limit - template->special_count, true);
    for (size_t at = 0, first = 0, past = 0; at < windows.count; at++, first = past) {
        Window window = windows.at[at];
        for (; past < words.count && words.at[past].token < window.kept.end; past++) {
            words.at[past].token =
                words.at[past].token - window.read.start + template->prefix_length;
        }
        Row *row =
            first < past ? add_row(batch, within(text_of(ids), window.read), NULL, limit) : NULL;
        if (!row) continue;
        row->words = words.at + first, row->word_count = past - first;
        row->starts_unit = first == 0, row->spelling = spelling;
    }
}

// The stretches that a model reads apart from each other.
static Places units_of(Pool *pool, Text text, Unit unit) {
    Places units = {.pool = pool};
    if (unit == WINDOW) {
        PUSH(&units, {0, text.count});
        return units;
    }
    Places all = unit == SENTENCE ? sentences(pool, text) : paragraphs(pool, text);
    for (size_t at = 0; at < all.count; at++) {
        Place place = stripped(text, all.at[at]);
        if (place.start < place.end) PUSH(&units, place);
    }
    return units;
}

static bool read_the_same(const Batch *batch, const Row *a, const Row *b) {
    Ids ids = text_of(batch->ids);
    bool is_same =
        a->word_count == b->word_count &&
        equal(slice(ids, a->start, a->start + a->count), slice(ids, b->start, b->start + b->count));
    for (size_t at = 0; is_same && at < a->word_count; at++) {
        Word one = a->words[at], other = b->words[at];
        is_same = one.token == other.token && one.place.start == other.place.start &&
                  one.place.end == other.place.end;
    }
    return is_same;
}

// A model may know a headline as it is typed, so that follows as a rival if it reads otherwise.
void add_tagging_rows(Request *request, Batch *batch, const Input *input) {
    const Tagging *tagging = (Tagging *)request;
    bool recases = tagging->settings.recases;
    SCRATCH(scratch, &request->call);
    Places units = units_of(&scratch, input->text, tagging->settings.unit);
    for (size_t at = 0; at < units.count && !failed(&request->call); at++) {
        Text unit = within(input->text, units.at[at]);
        size_t first = batch->rows.count;
        add_unit_rows(tagging, batch, input->text, units.at[at], recases ? IF_CASELESS : AS_TYPED,
                      TYPED);
        if (!recases || unit.count > LONGEST_HEADLINE || !is_upper(unit) ||
            batch->rows.count != first + 1) {
            continue;
        }
        add_unit_rows(tagging, batch, input->text, units.at[at], AS_TYPED, RIVAL);
        if (batch->rows.count != first + 2 ||
            read_the_same(batch, &batch->rows.at[first], &LAST(&batch->rows))) {
            drop_rows(batch, first + 1);
        }
    }
}

void add_redaction_rows(Request *request, Batch *batch, const Input *input) {
    const Tagging *tagging = (Tagging *)request;
    SCRATCH(scratch, &request->call);
    Text text = input->text;
    Places units = units_of(&scratch, text, tagging->settings.unit);
    for (size_t at = 0; at < units.count && !failed(&request->call); at++) {
        Place unit = units.at[at];
        if (tagging->settings.recases) {
            add_unit_rows(tagging, batch, text, unit, IF_CASELESS,
                          is_caseless(within(text, unit)) ? RESTORED : TYPED);
            add_unit_rows(tagging, batch, text, unit, BOLDLY, BOLD);
        } else {
            add_unit_rows(tagging, batch, text, unit, AS_TYPED, TYPED);
        }
    }
}
