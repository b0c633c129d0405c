// The bridge's ends in Node-API. src/node/library.ts is their other side.
#include "../../native/bridge/bridge.h"

#define NAPI_VERSION 8
#include <node_api.h>

// clang-format off
#define USED(X) \
    X(call_function) X(close_handle_scope) X(create_arraybuffer) X(create_external) \
    X(create_function) X(create_object) X(create_uint32) X(get_cb_info) X(get_typedarray_info) \
    X(get_undefined) X(get_value_bool) X(get_value_external) X(open_handle_scope) \
    X(set_named_property) X(throw_error) X(typeof)
// clang-format on

#define DECLARE(name) __typeof__(napi_##name) *name##_; // NOLINT(bugprone-macro-parentheses)
static struct {
    USED(DECLARE)
} node;

// On Windows they are in the program itself, whose name is not always node.exe.
#ifdef _WIN32
#include <windows.h>
#define FIND(name) node.name##_ = (void *)GetProcAddress(GetModuleHandleW(NULL), "napi_" #name);
#else
#define FIND(name) node.name##_ = napi_##name;
#endif

typedef struct {
    napi_env env;
    napi_value cancelled, result;
} Context;

// No function can be called once the worker is being terminated, and that cancels the call too.
static int is_cancelled(void *context) {
    const Context *c = context;
    napi_handle_scope scope;
    napi_value receiver, answer;
    bool cancelled = true;
    if (node.open_handle_scope_(c->env, &scope)) return true;
    if (!node.get_undefined_(c->env, &receiver) &&
        !node.call_function_(c->env, receiver, c->cancelled, 0, NULL, &answer)) {
        node.get_value_bool_(c->env, answer, &cancelled);
    }
    node.close_handle_scope_(c->env, scope);
    return cancelled;
}

// It is a copy, since Electron lets no buffer point outside its own heap.
static void send_reply(void *context, edgebert_status status, edgebert_text bytes) {
    Context *c = context;
    napi_value buffer, number;
    void *copy;
    if (node.create_arraybuffer_(c->env, bytes.size, &copy, &buffer) ||
        node.create_uint32_(c->env, status, &number) || node.create_object_(c->env, &c->result)) {
        node.throw_error_(c->env, NULL, "Memory ran out. Use fewer or shorter texts.");
        return;
    }
    if (bytes.size) __builtin_memcpy(copy, bytes.bytes, bytes.size);
    node.set_named_property_(c->env, c->result, "status", number);
    node.set_named_property_(c->env, c->result, "buffer", buffer);
}

static bool get_bytes(napi_env env, napi_value array, void **bytes, size_t *size) {
    return !node.get_typedarray_info_(env, array, NULL, size, bytes, NULL, NULL);
}

// call(bridge, request, file?, cancelled?)
static napi_value call(napi_env env, napi_callback_info info) {
    napi_value given[4];
    napi_valuetype watcher;
    size_t count = 4, size, file_size;
    void *bridge, *request, *file;
    if (node.get_cb_info_(env, info, &count, given, NULL, NULL) ||
        node.get_value_external_(env, given[0], &bridge) ||
        !get_bytes(env, given[1], &request, &size) || node.typeof_(env, given[3], &watcher)) {
        node.throw_error_(env, NULL, "Give a bridge and a request.");
        return NULL;
    }
    Context context = {env, given[3], NULL};
    Exchange exchange = {{request, size},
                         NULL,
                         watcher == napi_function ? is_cancelled : NULL,
                         send_reply,
                         &context};
    Source source;
    if (get_bytes(env, given[2], &file, &file_size)) {
        source = edgebert_bridge_source(file, file_size);
        exchange.source = &source;
    }
    edgebert_bridge_call(bridge, &exchange);
    return context.result;
}

// For a model that was dropped unclosed, or whose worker has ended.
static void free_bridge(napi_env env, void *bridge, void *hint) {
    (void)env, (void)hint;
    edgebert_bridge_close(bridge);
    edgebert_system.release(bridge);
}

static napi_value new_bridge(napi_env env, napi_callback_info info) {
    (void)info;
    napi_value external;
    Bridge *bridge = edgebert_system.allocate(sizeof *bridge);
    if (bridge && !node.create_external_(env, bridge, free_bridge, NULL, &external))
        return external;
    if (bridge) edgebert_system.release(bridge);
    node.throw_error_(env, NULL, "Memory ran out. Free some, and load the model again.");
    return NULL;
}

static void offer(napi_env env, napi_value exports, const char *name, napi_callback function) {
    napi_value value;
    if (node.create_function_(env, name, NAPI_AUTO_LENGTH, function, NULL, &value)) return;
    node.set_named_property_(env, exports, name, value);
}

NAPI_MODULE_INIT() {
    USED(FIND)
    offer(env, exports, "bridge", new_bridge);
    offer(env, exports, "call", call);
    return exports;
}
