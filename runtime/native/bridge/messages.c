#include "messages.h"

typedef struct {
    Pool *pool;
    edgebert_text rest;
} Parser;

static const char *next_bytes(Parser *parser, uint64_t size) {
    if (size > parser->rest.size) {
        fail(parser->pool->call, EDGEBERT_INPUT_ERROR,
             "The texts are too long. Pass fewer at once.");
    }
    if (failed(parser->pool->call)) return NULL;
    parser->rest.bytes += size, parser->rest.size -= size;
    return parser->rest.bytes - size;
}

static uint64_t next_number(Parser *parser, size_t size) {
    const char *bytes = next_bytes(parser, size);
    return bytes ? number_at((const uint8_t *)bytes, size) : 0;
}

static edgebert_text next_text(Parser *parser) {
    uint64_t size = next_number(parser, 4);
    const char *bytes = size == NO_TEXT ? NULL : next_bytes(parser, size + 1);
    return (edgebert_text){bytes, bytes ? (size_t)size : 0};
}

static TextList next_texts(Parser *parser) {
    TextList texts = {.pool = parser->pool};
    for (uint64_t left = next_number(parser, 4); left && !failed(parser->pool->call); left--) {
        PUSH(&texts, next_text(parser));
    }
    return texts;
}

const char *as_string(Call *call, edgebert_text text, const char *name) {
    if (text.bytes && length_of(text.bytes) == text.size) return text.bytes;
    fail(call, EDGEBERT_INPUT_ERROR, "%s holds a zero character. Leave it out.", name);
    return NULL;
}

static double next_real(Parser *parser) {
    uint64_t bits = next_number(parser, 8);
    double value;
    copy_bytes(&value, &bits, sizeof value);
    return value == -1 ? -2 : value; // both are out of range, but -1 would pass as "not set"
}

static const char *const *next_strings(Parser *parser, const char *name) {
    TextList texts = next_texts(parser);
    const char **strings = NEW(parser->pool, const char *, texts.count + 1);
    for (size_t at = 0; strings && at < texts.count; at++) {
        strings[at] = as_string(parser->pool->call, texts.at[at], name);
    }
    return strings;
}

static void read_option(Parser *parser, Arguments *found, double *threads) {
    edgebert_options *o = &found->options;
    static const char *const type_names[] = {"a number", "true or false", "a string",
                                             "a list of strings"};
    const struct {
        const char *name;
        OptionType type;
        void *value;
    } known[] = {
        {"threads", REAL_OPTION, threads},
        {"threshold", REAL_OPTION, &o->threshold},
        {"minFamiliarity", REAL_OPTION, &o->min_familiarity},
        {"windows", FLAG_OPTION, &o->windows},
        {"recase", FLAG_OPTION, &o->recase},
        {"unit", TEXT_OPTION, (void *)&o->unit},
        {"role", TEXT_OPTION, (void *)&o->role},
        {"prompt", TEXT_OPTION, (void *)&o->prompt},
        {"promptName", TEXT_OPTION, (void *)&o->prompt_name},
        {"labels", LIST_OPTION, (void *)&o->labels},
    };
    Call *call = parser->pool->call;
    const char *name = as_string(call, next_text(parser), "An option's name");
    if (!name) return;
    size_t at = 0;
    while (at < COUNT(known) && !is_named(name, known[at].name)) at++;
    if (at == COUNT(known) || (known[at].value == threads) != (found->method == OPEN_MODEL)) {
        fail(call, EDGEBERT_INPUT_ERROR, "This call has no option %s. Leave it out.", name);
        return;
    }
    OptionType type = known[at].type;
    void *value = known[at].value;
    if (next_number(parser, 4) != type) {
        fail(call, EDGEBERT_INPUT_ERROR, "%s must be %s.", name, type_names[type]);
    }
    switch (type) {
    case REAL_OPTION: *(double *)value = next_real(parser); break;
    case FLAG_OPTION: *(int *)value = (int)next_number(parser, 4); break;
    case TEXT_OPTION: *(const char **)value = as_string(call, next_text(parser), name); break;
    case LIST_OPTION: *(const char *const **)value = next_strings(parser, name); break;
    }
}

Arguments read_request(Pool *pool, edgebert_text request) {
    Parser parser = {pool, request};
    Arguments found = {.options = EDGEBERT_DEFAULTS};
    found.method = (Method)next_number(&parser, 4);
    found.redactor =
        (void *)(uintptr_t)next_number(&parser, 8); // NOLINT(performance-no-int-to-ptr)
    found.texts = next_texts(&parser);
    found.seconds = next_texts(&parser);
    double threads = 0;
    for (uint64_t left = next_number(&parser, 4); left && !failed(pool->call); left--) {
        read_option(&parser, &found, &threads);
    }
    if (threads >= 0 && threads <= INT32_MAX && threads == (int32_t)threads) {
        found.threads = (size_t)threads;
    } else {
        fail(pool->call, EDGEBERT_INPUT_ERROR,
             "threads must be a whole number, or 0 for every core.");
    }
    return found;
}

OUT_OF_LINE void put_bytes(Reply *reply, const void *bytes, size_t size) {
    if (!size || !RESERVE(reply, size)) return;
    copy_bytes(reply->at + reply->count, bytes, size);
    reply->count += size;
}

void put_count(Reply *reply, size_t count) { put_bytes(reply, &(uint32_t){(uint32_t)count}, 4); }

void put_real(Reply *reply, double value) { put_bytes(reply, &value, sizeof value); }

void put_text(Reply *reply, edgebert_text text) {
    put_count(reply, text.size);
    put_bytes(reply, text.bytes, text.size);
}

void put_string(Reply *reply, const char *string) {
    put_text(reply, (edgebert_text){string, string ? length_of(string) : 0});
}

void put_strings(Reply *reply, const char *const *strings, size_t count) {
    put_count(reply, count);
    for (size_t at = 0; at < count; at++) put_string(reply, strings[at]);
}

void put_span(Reply *reply, edgebert_span span) {
    put_count(reply, span.start_utf16);
    put_count(reply, span.end_utf16);
}
