// Order texts by how well they answer a query: reranker.py.
#include "model.h"

typedef struct {
    Request request;
    Text query;
} Reranking;

static void add_reranker_rows(Request *request, Batch *batch, const Input *input) {
    add_text_rows(batch, ((Reranking *)request)->query, &input->text, request->options.windows);
}

// The one output; or of two, the log-odds of the second, unless its name is a negative.
static float relevance(const Model *model, const float *logits) {
    if (model->info.label_count == 1) return logits[0];
    return model->classifier.second_is_negative ? logits[0] - logits[1] : logits[1] - logits[0];
}

// A long text has the score of its best window.
static void decode_match(Request *request, Pool *scratch, const Input *input) {
    (void)scratch;
    edgebert_match *match = (edgebert_match *)request->results + input->number;
    match->index = input->number;
    for (size_t at = 0; at < input->row_count; at++) {
        float score = relevance(request->model, input->rows[at].output);
        if (!at || score > match->score) match->score = score;
        match->truncated |= input->rows[at].is_truncated;
    }
}

static bool is_better(const void *first, const void *second) {
    return ((const edgebert_match *)first)->score > ((const edgebert_match *)second)->score;
}

static bool check_outputs(Request *request) {
    size_t outputs = request->model->info.label_count;
    return outputs <= 2 || fail(&request->call, EDGEBERT_FILE_ERROR,
                                "A reranker has one output or two, and this model has %zu. "
                                "Classify the pairs, and sort by the label that you want.",
                                outputs);
}

edgebert_status edgebert_rerank(const edgebert_model *model, edgebert_text query,
                                const edgebert_text *texts, size_t count,
                                const edgebert_options *options, const edgebert_match **matches,
                                edgebert_error *error) {
    Reranking reranking = {.request = {.add_rows = add_reranker_rows, .decode = decode_match}};
    Request *request = &reranking.request;
    if (start_request(request, "rerank", model, CLASSIFICATION, options, TAKES_WINDOWS, error) &&
        check_outputs(request) && check_text(&request->call, query, "Query", 0) &&
        new_results(request, count, sizeof **matches)) {
        reranking.query = decoded(&request->scratch, query);
        process(request, texts, NULL, count);
        sort(&request->call, request->results, count, sizeof **matches, is_better);
    }
    return finish_request(request, (void *)matches);
}
