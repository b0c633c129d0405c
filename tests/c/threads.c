// Many threads on one model, for ThreadSanitizer: `threads MODEL`. It exits with 0 if every call
// gave what one thread does, or was cancelled when it asked to be.
#include <edgebert.h>

#include <pthread.h>
#include <string.h>

enum { CALLERS = 3, TEXTS = 120, ROUNDS = 6 };

static edgebert_model *model;
static edgebert_text texts[TEXTS];
static const edgebert_tagged *expected;

static int has_run_out(void *asks_left) { return --*(int *)asks_left < 0; }

// A long list, which threads share by texts; one long text, which they share by rows; and a stop.
static void *call(void *is_wrong) {
    for (int round = 0; round < ROUNDS; round++) {
        edgebert_options options = EDGEBERT_DEFAULTS;
        int asks_left = 5 * TEXTS + round;
        size_t count = round % 3 == 1 ? 1 : TEXTS;
        if (round % 3 == 2) options.cancelled = has_run_out, options.context = &asks_left;
        const edgebert_tagged *found;
        edgebert_status status = edgebert_redact(model, texts, count, &options, &found, NULL);
        *(int *)is_wrong |= status != (asks_left < 0 ? EDGEBERT_CANCELLED : EDGEBERT_OK);
        for (size_t at = 0; found && at < count; at++) {
            *(int *)is_wrong |= strcmp(found[at].redacted.bytes, expected[at].redacted.bytes) != 0;
        }
        edgebert_free(found);
    }
    return NULL;
}

int main(int count, char **arguments) {
    static const char text[] =
        "Ada Lovelace met will in Paris, and wrote to ada@example.org. It is "
        "the end of the day. We met in Rome; call 555-0101 or write again.";
    for (size_t at = 0; at < TEXTS; at++) {
        texts[at] = (edgebert_text){text, at ? at % 24 : sizeof text - 1};
    }
    if (count != 2 || edgebert_open(arguments[1], 1, &model, NULL)) return 2;
    if (edgebert_redact(model, texts, TEXTS, NULL, &expected, NULL)) return 2;
    edgebert_close(model);
    if (edgebert_open(arguments[1], 3, &model, NULL)) return 2;
    pthread_t callers[CALLERS];
    int is_wrong[CALLERS] = {0}, any = 0;
    for (int at = 0; at < CALLERS; at++) pthread_create(&callers[at], NULL, call, &is_wrong[at]);
    for (int at = 0; at < CALLERS; at++) pthread_join(callers[at], NULL), any |= is_wrong[at];
    edgebert_close(model);
    edgebert_free(expected);
    return any;
}
