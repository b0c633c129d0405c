// What every public call does: check its arguments, run its texts, and hand over its results.
#include "model.h"

// It stands just before the array that the caller gets.
typedef struct {
    _Alignas(8) Pool pool;
} ResultHeader;

static bool is_probability(double value) { return value == UNSET || (value >= 0 && value <= 1); }

static bool is_switch(int value) { return value >= UNSET && value <= 1; }

static bool check_options(Call *call, const char *function, const edgebert_options *o,
                          unsigned taken) {
    const struct {
        const char *name;
        unsigned bit;
        bool is_set;
        const char *must_be; // if it is not
    } all[] = {
        {"threshold", TAKES_THRESHOLD, o->threshold != UNSET,
         is_probability(o->threshold) ? NULL : "a probability, from 0 to 1"},
        {"min_familiarity", TAKES_MIN_FAMILIARITY, o->min_familiarity != UNSET,
         is_probability(o->min_familiarity) ? NULL : "a share, from 0 to 1"},
        {"windows", TAKES_WINDOWS, o->windows != UNSET, is_switch(o->windows) ? NULL : "0 or 1"},
        {"recase", TAKES_RECASE, o->recase != UNSET, is_switch(o->recase) ? NULL : "0 or 1"},
        {"unit", TAKES_UNIT, o->unit, NULL},
        {"labels", TAKES_LABELS, o->labels, NULL},
        {"role", TAKES_PROMPTS, o->role, NULL},
        {"prompt", TAKES_PROMPTS, o->prompt, NULL},
        {"prompt_name", TAKES_PROMPTS, o->prompt_name, NULL},
    };
    for (size_t at = 0; at < COUNT(all); at++) {
        if (all[at].is_set && !(taken & all[at].bit)) {
            fail(call, EDGEBERT_INPUT_ERROR, "%s does not apply to %s. Leave it out.", all[at].name,
                 function);
        }
        if (all[at].must_be) {
            fail(call, EDGEBERT_INPUT_ERROR, "%s must be %s.", all[at].name, all[at].must_be);
        }
    }
    return !failed(call);
}

bool start_request(Request *request, const char *function, const Model *model, TaskName task,
                   const edgebert_options *options, unsigned taken, edgebert_error *error) {
    Call *call = &request->call;
    *call = start_call(model ? model->pool.system : NULL, error);
    request->model = model;
    request->options = (edgebert_options)EDGEBERT_DEFAULTS;
    request->scratch = request->result_pool = new_pool(call);
    if (!model) {
        return fail(call, EDGEBERT_INPUT_ERROR, "%s was given no model. Open one first.", function);
    }
    if (model->task != task) {
        return fail(call, EDGEBERT_FILE_ERROR,
                    "%s cannot run this model: it is %s, whose task is %s.", function,
                    model->description, model->info.task);
    }
    if (options && options->size != sizeof *options) {
        return fail(call, EDGEBERT_INPUT_ERROR,
                    "Start the options from EDGEBERT_DEFAULTS, with a header that is no newer than "
                    "the library.");
    }
    if (options) request->options = *options;
    call->cancelled = request->options.cancelled;
    call->context = request->options.context;
    return check_options(call, function, &request->options, taken);
}

bool check_text(Call *call, edgebert_text text, const char *name, size_t number) {
    const uint8_t *bytes = (const uint8_t *)text.bytes;
    if (!bytes && text.size) {
        return fail(call, EDGEBERT_INPUT_ERROR, "%s %zu has a size, and no bytes.", name, number);
    }
    size_t count = 0;
    for (size_t at = 0; at < text.size && count <= MAX_CHARACTERS; count++) {
        if (bytes[at] < 0x80) {
            at++;
        } else if (read_utf8(bytes, text.size, &at) == INVALID) {
            return fail(call, EDGEBERT_INPUT_ERROR,
                        "%s %zu is not UTF-8 at byte %zu, counting both from 0. Convert it first.",
                        name, number, at - 1);
        }
    }
    if (count <= MAX_CHARACTERS) return true;
    return fail(call, EDGEBERT_INPUT_ERROR, "A text may hold %zu characters. Split it first.",
                (size_t)MAX_CHARACTERS);
}

Text decoded(Pool *pool, edgebert_text text) {
    Chars chars = {.pool = pool};
    append_utf8(&chars, (const uint8_t *)text.bytes, text.size);
    return text_of(chars);
}

void *new_results(Request *request, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) bytes = SIZE_MAX / 2;
    ResultHeader *header = take(&request->result_pool, sizeof *header + bytes, 1);
    return request->results = header ? header + 1 : NULL;
}

// Takes inputs until there are enough tokens, and gives the number of the next.
static size_t process_some(Request *request, const edgebert_text *texts, const edgebert_text *pairs,
                           size_t number, size_t count) {
    SCRATCH(pool, &request->call);
    Batch batch = new_batch(&pool, request->model);
    LIST(Input) inputs = {.pool = &pool};
    for (; number < count && batch.ids.count < TOKENS_AT_ONCE && goes_on(&request->call);
         number++) {
        Input input = {.text = decoded(&pool, texts[number]), .number = number};
        input.has_pair = pairs && pairs[number].bytes;
        if (input.has_pair) input.pair = decoded(&pool, pairs[number]);
        size_t before = batch.rows.count;
        request->add_rows(request, &batch, &input);
        for (size_t row = before; row < batch.rows.count; row++) {
            batch.rows.at[row].skipped = request->unpooled;
        }
        input.row_count = batch.rows.count - before;
        PUSH(&inputs, input);
    }
    run_batch(&batch, request->model->pooling.is_used);
    for (size_t at = 0, row = 0; at < inputs.count && goes_on(&request->call); at++) {
        SCRATCH(scratch, &request->call);
        if (inputs.at[at].row_count) inputs.at[at].rows = batch.rows.at + row;
        inputs.at[at].ids = text_of(batch.ids);
        request->decode(request, &scratch, &inputs.at[at]);
        row += inputs.at[at].row_count;
    }
    return number;
}

void process(Request *request, const edgebert_text *texts, const edgebert_text *pairs,
             size_t count) {
    Call *call = &request->call;
    if (count && !texts) {
        fail(call, EDGEBERT_INPUT_ERROR, "There is a count of texts, and no texts.");
        return;
    }
    for (size_t at = 0; at < count && !failed(call); at++) {
        check_text(call, texts[at], "Text", at);
        if (pairs) check_text(call, pairs[at], "Pair", at);
    }
    for (size_t next = 0; next < count && !failed(call);) {
        next = process_some(request, texts, pairs, next, count);
    }
}

edgebert_status finish_request(Request *request, void *results) {
    Call *call = &request->call;
    if (!results) fail(call, EDGEBERT_INPUT_ERROR, "Give the address of a pointer for the result.");
    free_pool(&request->scratch);
    if (failed(call)) {
        free_pool(&request->result_pool);
        request->results = NULL;
    } else {
        ((ResultHeader *)request->results)[-1].pool = request->result_pool;
    }
    if (results) copy_bytes(results, (const void *)&request->results, sizeof request->results);
    return call->status;
}

void edgebert_free(const void *results) {
    if (results) free_pool(&((ResultHeader *)results)[-1].pool);
}

static void count_to(Counter *counter, size_t position) {
    uint8_t unused[4];
    if (position < counter->at) *counter = (Counter){.text = counter->text};
    for (; counter->at < lesser(position, counter->text.count); counter->at++) {
        size_t bytes = write_utf8(counter->text.at[counter->at], unused);
        counter->bytes += bytes;
        counter->units += bytes == 4 ? 2 : 1;
    }
}

edgebert_span span_of(Counter *counter, Place place) {
    count_to(counter, place.start);
    Counter end = *counter;
    count_to(&end, place.end);
    return (edgebert_span){counter->bytes, end.bytes, counter->units, end.units};
}
