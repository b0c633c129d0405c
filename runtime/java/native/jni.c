// The bridge's ends in JNI. Bridge.java is their other side. Only bytes cross, so no string is ever
// in JNI's modified UTF-8.
#include "../../native/bridge/bridge.h"

#include <jni.h>

typedef struct {
    JNIEnv *env;
    jobject self;
    jmethodID is_cancelled;
    jbyteArray reply; // the status, then the bytes
} Context;

static Bridge *bridge_at(jlong address) {
    return (Bridge *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static int is_cancelled(void *context) {
    const Context *c = context;
    jboolean cancelled = (*c->env)->CallBooleanMethod(c->env, c->self, c->is_cancelled);
    return (*c->env)->ExceptionCheck(c->env) || cancelled;
}

static void send_reply(void *context, edgebert_status status, edgebert_text bytes) {
    Context *c = context;
    JNIEnv *env = c->env;
    if ((*env)->ExceptionCheck(env) || bytes.size >= INT32_MAX) return;
    c->reply = (*env)->NewByteArray(env, (jsize)bytes.size + 1);
    if (!c->reply) return;
    (*env)->SetByteArrayRegion(env, c->reply, 0, 1, &(jbyte){(jbyte)status});
    if (!bytes.size) return;
    (*env)->SetByteArrayRegion(env, c->reply, 1, (jsize)bytes.size, (const jbyte *)bytes.bytes);
}

// NOLINTBEGIN(misc-use-internal-linkage): the JVM finds these by name

// Gives null if memory ran out. `file` is null or a direct buffer.
JNIEXPORT jbyteArray JNICALL Java_edgebert_Bridge_exchange(JNIEnv *env, jobject self, jlong bridge,
                                                           jbyteArray request, jobject file,
                                                           jboolean in_place) {
    jclass type = (*env)->GetObjectClass(env, self);
    Context context = {env, self, (*env)->GetMethodID(env, type, "isCancelled", "()Z"), NULL};
    if (!context.is_cancelled) return NULL;
    Source source;
    if (file) {
        const void *bytes = (*env)->GetDirectBufferAddress(env, file);
        source = edgebert_bridge_source(
            bytes, bytes ? (size_t)(*env)->GetDirectBufferCapacity(env, file) : 0);
        if (in_place) source.bytes = bytes;
    }
    size_t size = (size_t)(*env)->GetArrayLength(env, request);
    jbyte *bytes = (*env)->GetByteArrayElements(env, request, NULL);
    if (!bytes) return NULL;
    Exchange exchange = {
        {(const char *)bytes, size}, file ? &source : NULL, is_cancelled, send_reply, &context};
    edgebert_bridge_call(bridge_at(bridge), &exchange);
    (*env)->ReleaseByteArrayElements(env, request, bytes, JNI_ABORT);
    return context.reply;
}

JNIEXPORT jlong JNICALL Java_edgebert_Bridge_create(JNIEnv *env, jclass type) {
    (void)env, (void)type;
    return (jlong)(uintptr_t)edgebert_system.allocate(sizeof(Bridge));
}

JNIEXPORT void JNICALL Java_edgebert_Bridge_destroy(JNIEnv *env, jobject self, jlong bridge) {
    (void)env, (void)self;
    edgebert_bridge_close(bridge_at(bridge));
    edgebert_system.release(bridge_at(bridge));
}

// NOLINTEND(misc-use-internal-linkage)
