// Reading a request and writing its reply. bridge.h has their format.
#pragma once

#include "bridge.h"

#include "../base/base.h"

typedef LIST(edgebert_text) TextList;

typedef struct {
    Method method;
    void *redactor;
    TextList texts, seconds;
    edgebert_options options;
    size_t threads;
} Arguments;

typedef LIST(char) Reply;

// The texts point into the request.
INTERNAL Arguments read_request(Pool *pool, edgebert_text request);
// Null, and a failure, if it holds a zero byte, where C would take it to end.
INTERNAL const char *as_string(Call *call, edgebert_text text, const char *name);

INTERNAL void put_bytes(Reply *reply, const void *bytes, size_t size);
INTERNAL void put_count(Reply *reply, size_t count);
INTERNAL void put_real(Reply *reply, double value);
INTERNAL void put_text(Reply *reply, edgebert_text text);
INTERNAL void put_string(Reply *reply, const char *string); // null is empty
INTERNAL void put_strings(Reply *reply, const char *const *strings, size_t count);
INTERNAL void put_span(Reply *reply, edgebert_span span);
