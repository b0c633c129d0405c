// Hide names behind numbered placeholders, and put them back in a reply: redactor.py.
#include "placeholders.h"

typedef struct {
    Tagging tagging;
    Redactor *redactor;
} Conversation;

static bool start_turn(Request *request, const char *function, Redactor *redactor,
                       const edgebert_options *options, edgebert_error *error) {
    if (redactor) redactor->pool.call = &request->call;
    return start_request(request, function, redactor ? redactor->known.model : NULL, TAGGING,
                         options, 0, error) &&
           redactor;
}

edgebert_status edgebert_redactor_open(const edgebert_model *model,
                                       const edgebert_placeholder *mapping, size_t count,
                                       const edgebert_options *options, edgebert_redactor **opened,
                                       edgebert_error *error) {
    Tagging tagging = {0};
    Request *request = &tagging.request;
    Redactor *redactor = NULL;
    if (start_request(request, "a redactor", model, TAGGING, options, REDACTION_OPTIONS, error)) {
        redactor = new_results(request, 1, sizeof *redactor);
    }
    if (redactor) {
        redactor->pool = new_pool(&request->call);
        if (read_settings(&tagging, &redactor->pool, REDACTION_THRESHOLD)) {
            redactor->settings = tagging.settings;
            start_placeholders(redactor, model, mapping, count);
        }
        if (failed(&request->call) || !opened) free_pool(&redactor->pool);
    }
    return finish_request(request, (void *)opened);
}

void edgebert_redactor_close(edgebert_redactor *redactor) {
    if (redactor) free_pool(&redactor->pool);
    edgebert_free(redactor);
}

static void decode_with_placeholders(Request *request, Pool *scratch, const Input *input) {
    const Conversation *conversation = (Conversation *)request;
    const Tagger *tagger = &request->model->tagger;
    Redactor *redactor = conversation->redactor;
    Text text = input->text;
    // Text that looks like a placeholder already must not be restored as one.
    Marks marks = {.pool = scratch};
    for (Place found = {0}; find_placeholder(redactor, text, &found);) {
        PUSH(&marks, {found, tagger->literal, 1});
    }
    stack_under(&marks, text,
                hidden_marks(scratch, &conversation->tagging, input, &redactor->known));
    // All full names count before any "Marta" is taken to be one of them.
    for (size_t at = 0; at < marks.count; at++) {
        add_person(redactor, tagger->types[marks.at[at].type].text,
                   within(text, marks.at[at].place));
    }
    Chars redacted = {.pool = scratch};
    size_t done = 0;
    for (size_t at = 0; at < marks.count && !failed(&request->call); at++) {
        append(&redacted, slice(text, done, marks.at[at].place.start));
        append(&redacted, placeholder_for(redactor, text, marks.at[at]));
        done = marks.at[at].place.end;
    }
    append(&redacted, slice(text, done, NONE));
    *(edgebert_text *)request->results = to_utf8(&request->result_pool, text_of(redacted));
}

edgebert_status edgebert_redactor_redact(edgebert_redactor *redactor, edgebert_text text,
                                         const edgebert_options *options,
                                         const edgebert_text **redacted, edgebert_error *error) {
    Conversation conversation = {.redactor = redactor};
    Request *request = &conversation.tagging.request;
    request->add_rows = add_redaction_rows, request->decode = decode_with_placeholders;
    if (start_turn(request, "a redactor's redact", redactor, options, error) &&
        new_results(request, 1, sizeof **redacted)) {
        conversation.tagging.settings = redactor->settings;
        process(request, &text, NULL, 1);
    }
    return finish_request(request, (void *)redacted);
}

// Unknown placeholders stay.
static Text with_values(const Redactor *redactor, Pool *pool, Text text) {
    Chars result = {.pool = pool};
    size_t done = 0;
    for (Place found = {0}; find_placeholder(redactor, text, &found);) {
        const Entry *entry = entry_for(redactor, within(text, found));
        if (!entry) continue;
        append(&result, slice(text, done, found.start));
        append(&result, entry->value);
        done = found.end;
    }
    append(&result, slice(text, done, NONE));
    return text_of(result);
}

edgebert_status edgebert_redactor_restore(edgebert_redactor *redactor, edgebert_text text,
                                          const edgebert_text **restored_text,
                                          edgebert_error *error) {
    Request request = {0};
    if (start_turn(&request, "restore", redactor, NULL, error) &&
        check_text(&request.call, text, "Text", 0) &&
        new_results(&request, 1, sizeof **restored_text)) {
        Text whole = with_values(redactor, &request.scratch, decoded(&request.scratch, text));
        *(edgebert_text *)request.results = to_utf8(&request.result_pool, whole);
    }
    return finish_request(&request, (void *)restored_text);
}

edgebert_status edgebert_redactor_mapping(edgebert_redactor *redactor,
                                          const edgebert_placeholder **mapping, size_t *count,
                                          edgebert_error *error) {
    Request request = {0};
    edgebert_placeholder *entries = NULL;
    if (start_turn(&request, "mapping", redactor, NULL, error)) {
        entries = new_results(&request, redactor->entries.count, sizeof *entries);
    }
    for (size_t at = 0; entries && at < redactor->entries.count; at++) {
        entries[at].placeholder =
            to_utf8(&request.result_pool, redactor->entries.at[at].placeholder);
        entries[at].value = to_utf8(&request.result_pool, redactor->entries.at[at].value);
    }
    if (!count) fail(&request.call, EDGEBERT_INPUT_ERROR, "Give the address of a count.");
    edgebert_status status = finish_request(&request, (void *)mapping);
    if (count) *count = entries && status == EDGEBERT_OK ? redactor->entries.count : 0;
    return status;
}
