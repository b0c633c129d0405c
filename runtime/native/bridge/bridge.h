// The library's calls as messages, for the JavaScript and Java packages. So WebAssembly, Node-API
// and JNI each pass only bytes, and neither language knows the layout of a struct.
//
// All is little-endian, with no padding. A count or a flag has 32 bits, and a real is a double. A
// text is a count of bytes, then that much UTF-8. A list is a count, then its items.
//
// A request holds a Method, a redactor's 64-bit handle or 0, a list of texts, a list of second
// texts, and a list of options. An option is its name as a text, then an OptionType and a value of
// that type. Each text in a request has a zero byte after it, and one with the count NO_TEXT is
// only that count. The two sides are released together, so this may change freely.
#pragma once

#include "../base/system.h"

// With what the texts are, and what the reply holds. A span is its two ends in UTF-16 units.
typedef enum {
    // The path, or no text if there is a source. The task, the problem, the kernels and Python's
    // `info` as texts, then max_length, then the list of labels.
    OPEN_MODEL,
    // The second texts are pairs, or no texts. For each: label, score, a score and a logit for each
    // label, the
    // list of labels that hold, familiarity, out_of_scope, truncated, and the passage's span.
    CLASSIFY,
    RERANK,     // The second text is the query. For each: index, score, truncated
    EMBED,      // For each: a list of 32-bit floats, truncated
    TAG,        // For each, a list of entities: label, score, span
    REDACTIONS, // The same
    REDACT,     // For each, a text
    // The texts are placeholders, and the second ones their values. A handle. This and
    // CLOSE_REDACTOR must not run at the same time as either.
    OPEN_REDACTOR,
    HIDE,    // One text. A text
    RESTORE, // The same
    MAPPING, // A list: placeholder, value
    CLOSE_REDACTOR,
    CLOSE_MODEL, // and its redactors
} Method;

typedef enum { REAL_OPTION, FLAG_OPTION, TEXT_OPTION, LIST_OPTION } OptionType;

#define NO_TEXT UINT32_MAX

// One model and its redactors. It starts as zeros.
typedef struct {
    edgebert_model *model;
    struct Link *redactors;
} Bridge;

typedef struct {
    edgebert_text request;
    const Source *source;            // for OPEN_MODEL, or null
    int (*cancelled)(void *context); // or null
    // Called once. After a failure, the bytes are its message.
    void (*reply)(void *context, edgebert_status status, edgebert_text bytes);
    void *context;
} Exchange;

// The bytes are copied as they are needed, so the caller may change or drop them afterwards.
Source edgebert_bridge_source(const void *bytes, size_t size);
void edgebert_bridge_call(Bridge *bridge, const Exchange *exchange);
void edgebert_bridge_close(Bridge *bridge); // as CLOSE_MODEL does, and harmless after it
