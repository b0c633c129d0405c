// The bridge's ends in WebAssembly. src/wasm.ts is their other side.
#include "../../native/bridge/bridge.h"

#define IMPORTED(name) __attribute__((import_module("env"), import_name(name)))
#define EXPORTED(name) __attribute__((export_name(name)))

IMPORTED("read") void js_read(double offset, size_t size, void *to);
IMPORTED("cancelled") int js_cancelled(void *context);
IMPORTED("reply") void js_reply(edgebert_status status, const char *bytes, size_t size);

// The file stays in JavaScript, since memory that held it here could never be given back.
static bool read_file(void *file, uint64_t offset, size_t size, void *to) {
    (void)file;
    js_read((double)offset, size, to);
    return true;
}

static void send_reply(void *context, edgebert_status status, edgebert_text bytes) {
    (void)context;
    js_reply(status, bytes.bytes, bytes.size);
}

// NOLINTBEGIN(misc-use-internal-linkage): a static function would not be exported

EXPORTED("allocate") void *allocate(double size) {
    return size < SIZE_MAX ? edgebert_system.allocate((size_t)size) : NULL;
}

// It frees the request.
EXPORTED("call") void call(char *request, size_t size, double file_size, bool may_cancel) {
    static Bridge bridge;
    Source source = {.name = UNNAMED, .size = (uint64_t)file_size, .read = read_file};
    Exchange exchange = {
        {request, size}, &source, may_cancel ? js_cancelled : NULL, send_reply, NULL};
    edgebert_bridge_call(&bridge, &exchange);
    edgebert_system.release(request);
}

// NOLINTEND(misc-use-internal-linkage)
