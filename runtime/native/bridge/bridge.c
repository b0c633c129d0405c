// Make the call that a request asks for, and write its results.
#include "messages.h"

// The handle of a redactor.
typedef struct Link {
    struct Link *next, **from;
    edgebert_redactor *redactor;
} Link;

typedef struct {
    Call call;
    Bridge *bridge;
    Arguments given;
    Reply reply;
    const void *results; // the library's, to be freed
} Turn;

static bool succeeds(Turn *turn, edgebert_status status) {
    turn->call.status = status;
    return status == EDGEBERT_OK;
}

static edgebert_text first_of(TextList texts) {
    return texts.count ? texts.at[0] : (edgebert_text){0};
}

static bool read_memory(void *file, uint64_t offset, size_t size, void *to) {
    copy_bytes(to, (const char *)file + offset, size);
    return true;
}

Source edgebert_bridge_source(const void *bytes, size_t size) {
    return (Source){.name = UNNAMED, .size = size, .read = read_memory, .file = (void *)bytes};
}

static void answer_open(Turn *turn, const Source *source) {
    edgebert_model **model = &turn->bridge->model;
    size_t threads = turn->given.threads;
    if (source) {
        succeeds(turn, edgebert_open_source(source, threads, model, turn->call.error));
    } else {
#ifndef __wasm__
        const char *path = as_string(&turn->call, first_of(turn->given.texts), "The path");
        if (path) succeeds(turn, edgebert_open(path, threads, model, turn->call.error));
#endif
    }
    const edgebert_info *info = edgebert_describe(*model);
    if (!info) return;
    const char *const facts[] = {info->task, info->problem, info->kernels, info->json};
    for (size_t at = 0; at < COUNT(facts); at++) put_string(&turn->reply, facts[at]);
    put_count(&turn->reply, info->max_length);
    put_strings(&turn->reply, info->labels, info->label_count);
}

static void answer_classify(Turn *turn) {
    const edgebert_model *model = turn->bridge->model;
    TextList texts = turn->given.texts, pairs = turn->given.seconds;
    const edgebert_prediction *found;
    if (pairs.count != texts.count) {
        fail(&turn->call, EDGEBERT_INPUT_ERROR,
             "There are %zu texts and %zu pairs. Give one pair for each text.", texts.count,
             pairs.count);
        return;
    }
    if (!succeeds(turn, edgebert_classify(model, texts.at, pairs.at, texts.count,
                                          &turn->given.options, &found, turn->call.error)))
        return;
    turn->results = found;
    Reply *reply = &turn->reply;
    for (const edgebert_prediction *one = found; one < found + texts.count; one++) {
        put_string(reply, one->label);
        put_real(reply, one->score);
        for (size_t at = 0; at < edgebert_describe(model)->label_count; at++) {
            put_real(reply, one->scores[at]);
            put_real(reply, one->logits[at]);
        }
        put_strings(reply, one->labels, one->label_count);
        put_real(reply, one->familiarity);
        put_count(reply, (size_t)one->out_of_scope);
        put_count(reply, (size_t)one->truncated);
        put_span(reply, one->passage);
    }
}

static void answer_rerank(Turn *turn) {
    TextList texts = turn->given.texts;
    const edgebert_match *found;
    if (!succeeds(turn,
                  edgebert_rerank(turn->bridge->model, first_of(turn->given.seconds), texts.at,
                                  texts.count, &turn->given.options, &found, turn->call.error)))
        return;
    turn->results = found;
    for (size_t at = 0; at < texts.count; at++) {
        put_count(&turn->reply, found[at].index);
        put_real(&turn->reply, found[at].score);
        put_count(&turn->reply, (size_t)found[at].truncated);
    }
}

static void answer_embed(Turn *turn) {
    TextList texts = turn->given.texts;
    const edgebert_embedding *found;
    if (!succeeds(turn, edgebert_embed(turn->bridge->model, texts.at, texts.count,
                                       &turn->given.options, &found, turn->call.error)))
        return;
    turn->results = found;
    for (size_t at = 0; at < texts.count; at++) {
        put_count(&turn->reply, found[at].dimensions);
        put_bytes(&turn->reply, found[at].vector, found[at].dimensions * sizeof(float));
        put_count(&turn->reply, (size_t)found[at].truncated);
    }
}

static void put_entities(Reply *reply, const edgebert_tagged *tagged) {
    put_count(reply, tagged->count);
    for (size_t at = 0; at < tagged->count; at++) {
        put_string(reply, tagged->entities[at].label);
        put_real(reply, tagged->entities[at].score);
        put_span(reply, tagged->entities[at].span);
    }
}

static void answer_tag(Turn *turn) {
    TextList texts = turn->given.texts;
    Method method = turn->given.method;
    const edgebert_tagged *found;
    if (!succeeds(turn, (method == TAG ? edgebert_tag : edgebert_redact)(
                            turn->bridge->model, texts.at, texts.count, &turn->given.options,
                            &found, turn->call.error)))
        return;
    turn->results = found;
    for (size_t at = 0; at < texts.count; at++) {
        if (method == REDACT) {
            put_text(&turn->reply, found[at].redacted);
        } else {
            put_entities(&turn->reply, &found[at]);
        }
    }
}

static void answer_open_redactor(Turn *turn) {
    const Arguments *given = &turn->given;
    size_t count = lesser(given->texts.count, given->seconds.count);
    edgebert_placeholder *mapping = NEW(turn->reply.pool, edgebert_placeholder, count);
    Link *link = edgebert_system.allocate(sizeof *link);
    put_bytes(&turn->reply, &(uint64_t){(uintptr_t)link}, 8);
    for (size_t at = 0; mapping && at < count; at++) {
        mapping[at] = (edgebert_placeholder){given->texts.at[at], given->seconds.at[at]};
    }
    if (!link) {
        fail_for_memory(&turn->call);
    } else if (failed(&turn->call) ||
               !succeeds(turn, edgebert_redactor_open(turn->bridge->model, mapping, count,
                                                      &given->options, &link->redactor,
                                                      turn->call.error))) {
        edgebert_system.release(link);
    } else {
        link->from = &turn->bridge->redactors, link->next = *link->from;
        if (link->next) link->next->from = &link->next;
        *link->from = link;
    }
}

static void close_link(Link *link) {
    *link->from = link->next;
    if (link->next) link->next->from = link->from;
    edgebert_redactor_close(link->redactor);
    edgebert_system.release(link);
}

static void answer_redactor(Turn *turn, edgebert_redactor *redactor) {
    edgebert_text text = first_of(turn->given.texts);
    const edgebert_text *found;
    edgebert_status status =
        turn->given.method == HIDE
            ? edgebert_redactor_redact(redactor, text, &turn->given.options, &found,
                                       turn->call.error)
            : edgebert_redactor_restore(redactor, text, &found, turn->call.error);
    if (!succeeds(turn, status)) return;
    turn->results = found;
    put_text(&turn->reply, *found);
}

static void answer_mapping(Turn *turn, edgebert_redactor *redactor) {
    const edgebert_placeholder *found;
    size_t count;
    if (!succeeds(turn, edgebert_redactor_mapping(redactor, &found, &count, turn->call.error)))
        return;
    turn->results = found;
    put_count(&turn->reply, count);
    for (size_t at = 0; at < count; at++) {
        put_text(&turn->reply, found[at].placeholder);
        put_text(&turn->reply, found[at].value);
    }
}

void edgebert_bridge_close(Bridge *bridge) {
    for (Link *link = bridge->redactors, *next; link; link = next) {
        next = link->next;
        close_link(link);
    }
    edgebert_close(bridge->model);
    bridge->model = NULL;
}

static void answer(Turn *turn, const Source *source) {
    Link *link = turn->given.redactor;
    switch (turn->given.method) {
    case OPEN_MODEL: answer_open(turn, source); break;
    case CLASSIFY: answer_classify(turn); break;
    case RERANK: answer_rerank(turn); break;
    case EMBED: answer_embed(turn); break;
    case TAG:
    case REDACTIONS:
    case REDACT: answer_tag(turn); break;
    case OPEN_REDACTOR: answer_open_redactor(turn); break;
    case HIDE:
    case RESTORE: answer_redactor(turn, link->redactor); break;
    case MAPPING: answer_mapping(turn, link->redactor); break;
    case CLOSE_REDACTOR: close_link(link); break;
    case CLOSE_MODEL: edgebert_bridge_close(turn->bridge); break;
    }
}

void edgebert_bridge_call(Bridge *bridge, const Exchange *exchange) {
    edgebert_error error;
    Turn turn = {.call = start_call(&edgebert_system, &error), .bridge = bridge};
    SCRATCH(pool, &turn.call);
    turn.reply.pool = &pool;
    turn.given = read_request(&pool, exchange->request);
    turn.given.options.cancelled = exchange->cancelled;
    turn.given.options.context = exchange->context;
    if (!failed(&turn.call)) answer(&turn, exchange->source);
    edgebert_free(turn.results);
    edgebert_text bytes = {turn.reply.at, turn.reply.count};
    if (failed(&turn.call)) bytes = (edgebert_text){error.message, length_of(error.message)};
    exchange->reply(exchange->context, turn.call.status, bytes);
}
