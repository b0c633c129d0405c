// Labels or a value for a text or a pair: classifier.py, familiarity.py and fitted_head.py.
#include "model.h"

// A row's logits, and its nearness to what the model learned from.
typedef struct {
    double *logits, nearness;
} Reading;

static void add_classifier_rows(Request *request, Batch *batch, const Input *input) {
    const Model *model = request->model;
    SCRATCH(scratch, &request->call);
    bool windows = request->options.windows;
    size_t tokens = model->info.example_tokens;
    Places passages = {0};
    if (windows && !input->has_pair && tokens) {
        passages = like_examples(&scratch, &model->tokenizer, input->text, tokens);
    }
    if (!passages.count) {
        add_text_rows(batch, input->text, input->has_pair ? &input->pair : NULL, windows);
    }
    for (size_t at = 0; at < passages.count; at++) {
        size_t row = batch->rows.count;
        add_text_rows(batch, within(input->text, passages.at[at]), NULL, true);
        while (row < batch->rows.count) batch->rows.at[row++].passage = passages.at[at];
    }
}

static size_t largest_at(const double *values, size_t count) {
    size_t best = 0;
    for (size_t at = 1; at < count; at++) {
        if (values[at] > values[best]) best = at;
    }
    return best;
}

static double share_known(Bytes known, Ids ids) {
    size_t count = 0;
    for (size_t at = 0; at < ids.count; at++) {
        if (ids.at[at] / 8 < known.size) {
            count += known.at[ids.at[at] / 8] >> (7 - ids.at[at] % 8) & 1;
        }
    }
    return (double)count / (double)ids.count;
}

// `fit`'s head weighs a text's likeness to stored examples. SetFit's is one matrix.
static Reading read_fitted(Pool *pool, const Classifier *classifier, double *vector) {
    if (classifier->fitting != KERNEL) {
        double *logits = apply_layer(pool, &classifier->output, vector);
        // Dividing each sigmoid by their sum is the softmax of their logarithms.
        for (size_t at = 0;
             logits && classifier->fitting == ONE_VS_REST && at < classifier->output.outputs;
             at++) {
            double size = __builtin_fabs(logits[at]);
            logits[at] = (logits[at] - size) / 2 - logarithm(1 + exponential(-size));
        }
        return (Reading){logits, 0};
    }
    size_t anchors = classifier->anchors.outputs;
    to_unit_length(vector, classifier->anchors.inputs);
    double *kernel = apply_layer(pool, &classifier->anchors, vector);
    if (!kernel) return (Reading){0};
    double nearness = NEAREST_WEIGHT * kernel[largest_at(kernel, anchors)];
    for (size_t at = 0; at < anchors; at++) kernel[at] = exponential(kernel[at]);
    const double *outside = apply_layer(pool, &classifier->outside, kernel);
    if (outside && *outside > 0) nearness -= OUTSIDE_WEIGHT * *outside;
    return (Reading){apply_layer(pool, &classifier->output, kernel), nearness};
}

static Reading read_row(Pool *pool, const Model *model, const Row *row, Ids ids) {
    const Classifier *classifier = &model->classifier;
    Reading reading = {NEW(pool, double, model->info.label_count), 0};
    if (!reading.logits) return reading;
    if (!model->pooling.is_used) {
        for (size_t at = 0; at < model->info.label_count; at++) {
            reading.logits[at] = row->output[at];
        }
        reading.nearness = classifier->token_weight * share_known(classifier->known_tokens, ids);
        return reading;
    }
    SCRATCH(scratch, pool->call);
    double *vector = pooled_vector(&scratch, model, row, 1);
    Reading fitted = vector ? read_fitted(&scratch, classifier, vector) : (Reading){0};
    if (fitted.logits) {
        copy_bytes(reading.logits, fitted.logits, model->info.label_count * sizeof(double));
    }
    reading.nearness = fitted.nearness;
    return reading;
}

// Of the powers that a softmax divides by, with the largest as 1.
static double sum_of_powers(const double *logits, size_t count) {
    double top = logits[largest_at(logits, count)], sum = 0;
    for (size_t at = 0; at < count; at++) sum += exponential(logits[at] - top);
    return sum;
}

// Where a text may have no label, low probabilities are no sign of a strange one.
static double typicality(const Model *model, Reading reading) {
    double found = reading.nearness, scale = 1;
    if (model->classifier.problem != MULTI_LABEL) {
        found -= logarithm(sum_of_powers(reading.logits, model->info.label_count));
    }
    for (size_t k = 0; k < DECIMALS; k++) scale *= 10;
    return nearest(found * scale) / scale;
}

// The share of the held-out texts that looked stranger, or just as strange.
static double familiarity(const Model *model, Reading reading) {
    const Classifier *classifier = &model->classifier;
    double own = typicality(model, reading);
    size_t low = 0;
    for (size_t high = classifier->held_out_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (classifier->held_out[middle] <= own) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return classifier->held_out_count ? (double)low / (double)classifier->held_out_count : UNSET;
}

// One of many labels holds if any part of the text shows it. Other heads judge the whole.
static void combine(const Model *model, Reading *whole, Reading part, size_t parts_before) {
    bool takes_most = model->classifier.problem == MULTI_LABEL;
    for (size_t at = 0; at <= model->info.label_count; at++) {
        bool is_logit = at < model->info.label_count;
        double *sum = is_logit ? &whole->logits[at] : &whole->nearness;
        double own = is_logit ? part.logits[at] : part.nearness;
        if (!parts_before || (takes_most && own > *sum)) *sum = own;
        if (!takes_most) *sum += (own - *sum) / (double)(parts_before + 1);
    }
}

typedef struct {
    double logit;
    const char *label;
} Ranked;

static bool is_likelier(const void *first, const void *second) {
    return ((const Ranked *)first)->logit > ((const Ranked *)second)->logit;
}

static void predict(Request *request, Pool *scratch, const double *logits,
                    edgebert_prediction *prediction) {
    const Model *model = request->model;
    Problem problem = model->classifier.problem;
    size_t count = model->info.label_count, chosen = 0;
    double *scores = NEW(&request->result_pool, double, count);
    const char **labels =
        NEW(&request->result_pool, const char *, problem == MULTI_LABEL ? count : 1);
    Ranked *ranked = NEW(scratch, Ranked, count);
    if (!ranked) return;
    size_t best = problem == REGRESSION ? 0 : largest_at(logits, count);
    double threshold = request->options.threshold == UNSET ? 0.5 : request->options.threshold;
    double sum = sum_of_powers(logits, count);
    for (size_t at = 0; at < count; at++) {
        scores[at] = logits[at];
        if (problem == SINGLE_LABEL) scores[at] = exponential(logits[at] - logits[best]) / sum;
        if (problem == MULTI_LABEL) scores[at] = sigmoid(logits[at]);
        if (problem == MULTI_LABEL ? scores[at] >= threshold
                                   : problem == SINGLE_LABEL && at == best) {
            ranked[chosen++] = (Ranked){logits[at], model->info.labels[at]};
        }
    }
    sort(&request->call, ranked, chosen, sizeof *ranked, is_likelier);
    for (size_t at = 0; at < chosen; at++) labels[at] = ranked[at].label;
    prediction->label = model->info.labels[best], prediction->score = scores[best];
    prediction->scores = scores, prediction->logits = logits;
    prediction->labels = labels, prediction->label_count = chosen;
}

// Of passages, those that are in scope decide, or else the least strange one.
static void decode_prediction(Request *request, Pool *scratch, const Input *input) {
    const Model *model = request->model;
    Reading *readings = NEW(scratch, Reading, input->row_count);
    Reading whole = {NEW(&request->result_pool, double, model->info.label_count), 0};
    for (size_t at = 0; at < input->row_count && goes_on(&request->call); at++) {
        const Row *row = &input->rows[at];
        readings[at] =
            read_row(scratch, model, row, slice(input->ids, row->start, row->start + row->count));
    }
    if (failed(&request->call)) return;
    bool is_by_passage = input->rows[0].passage.end;
    size_t best = 0;
    for (size_t at = 1; is_by_passage && at < input->row_count; at++) {
        if (typicality(model, readings[at]) > typicality(model, readings[best])) best = at;
    }
    for (size_t at = 0, counted = 0; at < input->row_count; at++) {
        if (is_by_passage && at != best && familiarity(model, readings[at]) < MIN_FAMILIARITY) {
            continue;
        }
        combine(model, &whole, readings[at], counted++);
    }
    edgebert_prediction *prediction = (edgebert_prediction *)request->results + input->number;
    double least = request->options.min_familiarity == UNSET ? MIN_FAMILIARITY
                                                             : request->options.min_familiarity;
    predict(request, scratch, whole.logits, prediction);
    prediction->familiarity = familiarity(model, is_by_passage ? readings[best] : whole);
    prediction->out_of_scope = prediction->familiarity != UNSET && prediction->familiarity < least;
    prediction->truncated = input->rows[best].is_truncated;
    prediction->passage = span_of(&(Counter){.text = input->text}, input->rows[best].passage);
}

static bool check_limits(Request *request) {
    const Classifier *classifier = &request->model->classifier;
    double threshold = request->options.threshold, least = request->options.min_familiarity;
    if (threshold != UNSET && threshold != 0.5 && classifier->problem != MULTI_LABEL) {
        return fail(&request->call, EDGEBERT_INPUT_ERROR,
                    "threshold applies to multi-label models. Leave it out, and compare the "
                    "prediction's score with it yourself.");
    }
    if (least != UNSET && least != MIN_FAMILIARITY && !classifier->held_out_count) {
        return fail(&request->call, EDGEBERT_INPUT_ERROR,
                    "This file cannot tell when a text is out of scope, so leave out "
                    "min_familiarity. Classifiers from fit, train and distill can.");
    }
    return true;
}

edgebert_status edgebert_classify(const edgebert_model *model, const edgebert_text *texts,
                                  const edgebert_text *pairs, size_t count,
                                  const edgebert_options *options,
                                  const edgebert_prediction **predictions, edgebert_error *error) {
    Request request = {.add_rows = add_classifier_rows, .decode = decode_prediction};
    unsigned taken = TAKES_THRESHOLD | TAKES_MIN_FAMILIARITY | TAKES_WINDOWS;
    if (start_request(&request, "classify", model, CLASSIFICATION, options, taken, error) &&
        check_limits(&request) && new_results(&request, count, sizeof **predictions)) {
        request.unpooled = unpooled_tokens(&request.call, model, model->prompt);
        process(&request, texts, pairs, count);
    }
    return finish_request(&request, (void *)predictions);
}
