// A vector for a text: embedding/embedder.py and prompts.py.
#include "model.h"

typedef struct {
    Request request;
    Text prompt;
    size_t limit;
} Embedding;

static void add_embedder_rows(Request *request, Batch *batch, const Input *input) {
    const Embedding *embedding = (Embedding *)request;
    const Model *model = request->model;
    SCRATCH(scratch, &request->call);
    Text prompt = embedding->prompt;
    size_t first = batch->rows.count, limit = embedding->limit;
    const Row *row = add_row(batch, leading_ids(&scratch, model, prompt, input->text), NULL, limit);
    if (row && row->is_truncated && request->options.windows) {
        drop_rows(batch, first);
        IdList before = {.pool = &scratch};
        append_ids(&before, &model->tokenizer, prompt);
        Ids ids = all_ids(&scratch, model, input->text);
        size_t room = minus(limit, model->tokenizer.single.special_count + before.count);
        Windows windows = sliding_windows(&scratch, ids.count, room, false);
        for (size_t at = 0; at < windows.count; at++) {
            add_row(batch, joined(&scratch, text_of(before), within(ids, windows.at[at].read)),
                    NULL, limit);
        }
    }
}

static void decode_embedding(Request *request, Pool *scratch, const Input *input) {
    size_t dimensions = request->model->pooling.dimensions;
    const double *pooled = pooled_vector(scratch, request->model, input->rows, input->row_count);
    float *vector = NEW(&request->result_pool, float, dimensions);
    if (!vector) return;
    for (size_t at = 0; at < dimensions; at++) vector[at] = (float)pooled[at];
    ((edgebert_embedding *)request->results)[input->number] =
        (edgebert_embedding){vector, dimensions, input->rows[0].is_truncated};
}

static const Prompt *find_prompt(const Prompt *prompts, size_t count, const char *name) {
    for (size_t at = 0; name && at < count; at++) {
        if (is_named(name, prompts[at].name)) return &prompts[at];
    }
    return NULL;
}

static bool fail_for_prompt_name(Request *request) {
    const Embedder *embedder = &request->model->embedder;
    Chars names = {.pool = &request->scratch};
    for (size_t at = 0; at < embedder->named_count; at++) {
        if (at) append(&names, TEXT(U", "));
        append(&names, from_string(names.pool, embedder->named[at].name));
    }
    return fail(
        &request->call, EDGEBERT_INPUT_ERROR,
        "This model has no prompt of that name. It has %s. You can also give a prompt's own text.",
        names.count ? to_utf8(names.pool, text_of(names)).bytes : "none");
}

// The caller's own, or the model's of that name, or the role's, or else the model's default.
static bool choose_prompt(Embedding *embedding) {
    Request *request = &embedding->request;
    Call *call = &request->call;
    const Model *model = request->model;
    const edgebert_options *options = &request->options;
    const Prompt *role =
        find_prompt(model->embedder.roles, COUNT(model->embedder.roles), options->role);
    const Prompt *named =
        find_prompt(model->embedder.named, model->embedder.named_count, options->prompt_name);
    if (options->role && !role) {
        return fail(call, EDGEBERT_INPUT_ERROR, "role must be \"query\" or \"document\".");
    }
    if (options->prompt && options->prompt_name) {
        return fail(call, EDGEBERT_INPUT_ERROR, "Give a prompt or a prompt's name, not both.");
    }
    if (options->prompt_name && !named) return fail_for_prompt_name(request);
    const char *prompt = options->prompt;
    if (!prompt && (named || role)) prompt = (named ? named : role)->text;
    if (prompt && !check_text(call, (edgebert_text){prompt, length_of(prompt)}, "Prompt", 0)) {
        return false;
    }
    embedding->prompt = prompt ? from_string(&request->scratch, prompt) : model->prompt;
    embedding->limit = role ? role->limit : model->info.max_length;
    if (!embedding->prompt.count) return true;
    request->unpooled = unpooled_tokens(call, model, embedding->prompt);
    size_t tokens = leading_ids(&request->scratch, model, TEXT(U""), embedding->prompt).count;
    return tokens + model->tokenizer.single.special_count < embedding->limit ||
           fail(call, EDGEBERT_INPUT_ERROR, "The prompt fills all %zu tokens. Shorten it.",
                embedding->limit);
}

edgebert_status edgebert_embed(const edgebert_model *model, const edgebert_text *texts,
                               size_t count, const edgebert_options *options,
                               const edgebert_embedding **embeddings, edgebert_error *error) {
    Embedding embedding = {.request = {.add_rows = add_embedder_rows, .decode = decode_embedding}};
    Request *request = &embedding.request;
    if (start_request(request, "embed", model, EMBEDDING, options, TAKES_WINDOWS | TAKES_PROMPTS,
                      error) &&
        choose_prompt(&embedding) && new_results(request, count, sizeof **embeddings)) {
        process(request, texts, NULL, count);
    }
    return finish_request(request, (void *)embeddings);
}
