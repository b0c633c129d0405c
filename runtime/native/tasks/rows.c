// What the encoder reads of a text or a pair: tasks/model.py and text_model.py.
#include "model.h"

Row *add_row(Batch *batch, Ids first, const Ids *second, size_t limit) {
    size_t start = batch->ids.count;
    bool is_cut =
        frame(&batch->model->tokenizer, first, second, limit, &batch->ids, &batch->type_ids);
    PUSH(&batch->rows, {.start = start, .count = batch->ids.count - start, .is_truncated = is_cut});
    return failed(batch->pool->call) ? NULL : &LAST(&batch->rows);
}

void drop_rows(Batch *batch, size_t kept) {
    if (kept >= batch->rows.count || failed(batch->pool->call)) return;
    batch->ids.count = batch->type_ids.count = batch->rows.at[kept].start;
    batch->rows.count = kept;
}

Ids joined(Pool *pool, Ids first, Ids second) {
    IdList both = {.pool = pool};
    append(&both, first);
    append(&both, second);
    return text_of(both);
}

static Ids ids_of_parts(Pool *pool, const Model *model, Text text, Places parts) {
    IdList ids = {.pool = pool};
    for (size_t at = 0; at < parts.count && goes_on(pool->call); at++) {
        append_ids(&ids, &model->tokenizer, within(text, parts.at[at]));
    }
    return text_of(ids);
}

Ids all_ids(Pool *pool, const Model *model, Text text) {
    return ids_of_parts(pool, model, text, text_parts(pool, text));
}

// Where the tokenizer truncates on the left, they are those of the text's end.
Ids leading_ids(Pool *pool, const Model *model, Text prompt, Text text) {
    const Tokenizer *tokenizer = &model->tokenizer;
    Places parts = text_parts(pool, text);
    size_t needed = 1;
    for (size_t tokens = 0; needed < parts.count && goes_on(pool->call); needed++) {
        Place part = parts.at[tokenizer->truncates_left ? parts.count - needed : needed - 1];
        tokens += count_tokens(pool->call, tokenizer, within(text, part));
        if (tokens > model->info.max_length) break;
    }
    if (!parts.count) return TEXT(U"");
    if (tokenizer->truncates_left) parts.at += parts.count - needed;
    parts.count = needed;
    if (!prompt.count) return ids_of_parts(pool, model, text, parts);
    // They are tokenized together, as the prompt's last space may belong to the first word.
    IdList ids = {.pool = pool};
    append_ids(&ids, tokenizer,
               joined(pool, prompt, slice(text, parts.at[0].start, LAST(&parts).end)));
    return text_of(ids);
}

size_t unpooled_tokens(Call *call, const Model *model, Text prompt) {
    if (!prompt.count || !model->pooling.is_used || model->pooling.includes_prompt) return 0;
    return model->tokenizer.single.prefix_length + count_tokens(call, &model->tokenizer, prompt);
}

typedef LIST(Ids) Sides;

// All of a text, `room` tokens at a time, each time after the prompt.
static Sides prompted_windows(Pool *pool, const Model *model, Text prompt, Text text, size_t room) {
    IdList before = {.pool = pool};
    append_ids(&before, &model->tokenizer, prompt);
    Ids ids = all_ids(pool, model, text);
    Windows windows = sliding_windows(pool, ids.count, minus(room, before.count), true);
    Sides sides = {.pool = pool};
    for (size_t at = 0; at < windows.count; at++) {
        Ids own = within(ids, windows.at[at].read);
        PUSH(&sides, before.count ? joined(pool, text_of(before), own) : own);
    }
    return sides;
}

static void add_pair_windows(Batch *batch, Pool *scratch, Text text, Text pair, Ids ids,
                             Ids pair_ids) {
    const Model *model = batch->model;
    size_t limit = model->info.max_length, room = limit - model->tokenizer.pair.special_count;
    // A text that fits in half of the room stays, and the other slides in the rest.
    size_t first_room =
        ids.count <= room / 2 ? ids.count : greater(minus(room, pair_ids.count), room / 2);
    Sides firsts = {scratch, &ids, 1, 1};
    if (ids.count > first_room) {
        firsts = prompted_windows(scratch, model, model->prompt, text, first_room);
    }
    Sides seconds = prompted_windows(scratch, model, TEXT(U""), pair, room - first_room);
    // Two long texts are read side by side, since each window with each would not be linear.
    uint64_t count = greater(firsts.count, seconds.count);
    for (uint64_t at = 0; at < count && !failed(scratch->call); at++) {
        add_row(batch, firsts.at[at * firsts.count / count],
                &seconds.at[at * seconds.count / count], limit);
    }
}

void add_text_rows(Batch *batch, Text text, const Text *pair, bool windows) {
    const Model *model = batch->model;
    SCRATCH(scratch, batch->pool->call);
    if (pair && !model->classifier.reads_pairs) {
        fail(scratch.call, EDGEBERT_INPUT_ERROR,
             "This model was built for single texts. Leave out the pair.");
    }
    size_t limit = model->info.max_length;
    Ids ids = leading_ids(&scratch, model, model->prompt, text);
    Ids pair_ids = pair ? leading_ids(&scratch, model, TEXT(U""), *pair) : TEXT(U"");
    const Row *row = add_row(batch, ids, pair ? &pair_ids : NULL, limit);
    if (!row || !windows || !row->is_truncated) return;
    drop_rows(batch, batch->rows.count - 1);
    if (pair) {
        add_pair_windows(batch, &scratch, text, *pair, ids, pair_ids);
        return;
    }
    size_t room = limit - model->tokenizer.single.special_count;
    Sides sides = prompted_windows(&scratch, model, model->prompt, text, room);
    for (size_t at = 0; at < sides.count; at++) add_row(batch, sides.at[at], NULL, limit);
}
