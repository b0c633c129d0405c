// A call's status, and the message for its first failure.
#include "base.h"

#include <stdarg.h>

enum { LONGEST_QUOTE = 300 }; // so that what follows a long name in a message is not lost

Call start_call(const System *system, edgebert_error *error) {
    if (error) error->message[0] = 0;
    return (Call){.system = system, .error = error, .allowance = UINT64_MAX};
}

typedef struct {
    uint8_t *at, *end;
} Message;

static void write_character(Message *message, uint32_t code) {
    if (message->end - message->at >= 4) message->at += write_utf8(code, message->at);
}

// A path or a label may hold anything, and a message may be shown in a terminal.
static void write_quote(Message *message, const char *string) {
    size_t size = length_of(string), at = 0;
    while (at < lesser(size, LONGEST_QUOTE)) {
        uint32_t code = read_utf8((const uint8_t *)string, size, &at);
        bool is_control = code < ' ' || (code >= 0x7f && code < 0xa0);
        write_character(message, is_control || code == INVALID ? REPLACEMENT : code);
    }
    if (at < size) write_character(message, 0x2026);
}

static void write_count(Message *message, size_t count) {
    size_t unit = 1;
    while (count / unit >= 10) unit *= 10;
    for (; unit; unit /= 10) write_character(message, (uint32_t)('0' + count / unit % 10));
}

bool fail(Call *call, edgebert_status status, const char *format, ...) {
    if (failed(call)) return false;
    call->status = status;
    if (!call->error) return false;
    uint8_t *start = (uint8_t *)call->error->message;
    Message message = {start, start + sizeof call->error->message - 1};
    va_list values;
    va_start(values, format);
    for (; *format; format++) {
        if (*format != '%') {
            write_character(&message, (uint8_t)*format);
        } else if (*++format == 's') {
            write_quote(&message, va_arg(values, const char *));
        } else {
            write_count(&message, va_arg(values, size_t));
            format++;
        }
    }
    va_end(values);
    *message.at = 0;
    return false;
}

bool fail_for_memory(Call *call) {
    return fail(call, EDGEBERT_NO_MEMORY,
                "Memory ran out. Free some, or use shorter texts or a smaller model.");
}

bool goes_on(Call *call) {
    if (!failed(call) && call->cancelled && call->cancelled(call->context)) {
        fail(call, EDGEBERT_CANCELLED, "The call was cancelled.");
    }
    return !failed(call);
}

bool spend(Call *call, uint64_t bytes) {
    if (bytes > call->allowance) {
        return fail(call, EDGEBERT_FILE_ERROR,
                    "The model asks for more memory than a file of its size can need. "
                    "Convert it again.");
    }
    call->allowance -= bytes;
    return !failed(call);
}
