// A model in a C program. For each text, it prints the JSON line that `edgebert run --json` does.
//
//     edgebert-c MODEL [--redact] TEXT...
#include <edgebert.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t count_characters(const char *utf8, size_t size) {
    size_t count = 0;
    for (size_t at = 0; at < size; at++) count += (utf8[at] & 0xc0) != 0x80;
    return count;
}

// In ASCII, so that no text can send codes to a terminal. The library has checked that it is UTF-8.
static void print_text(const char *utf8, size_t size) {
    static const char escaped[] = "\"\\\b\f\n\r\t";
    putchar('"');
    for (const unsigned char *at = (const unsigned char *)utf8, *end = at + size; at < end;) {
        int more = (*at >= 0xc0) + (*at >= 0xe0) + (*at >= 0xf0);
        unsigned code = *at++ & (more ? 0x3fU >> more : 0x7f);
        while (more--) code = code << 6 | (*at++ & 0x3fU);
        const char *escape = code && code < 0x7f ? strchr(escaped, (int)code) : NULL;
        if (escape) {
            printf("\\%c", "\"\\bfnrt"[escape - escaped]);
        } else if (code > 0xffff) {
            printf("\\u%04x\\u%04x", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
        } else {
            printf(code < ' ' || code >= 0x7f ? "\\u%04x" : "%c", code);
        }
    }
    putchar('"');
}

static void print_string(const char *string) { print_text(string, strlen(string)); }

static void print_numbers(const char *key, const double *values, const char *const *names,
                          size_t count) {
    printf(", \"%s\": %c", key, names ? '{' : '[');
    for (size_t at = 0; at < count; at++) {
        printf("%s", at ? ", " : "");
        if (names) print_string(names[at]), printf(": ");
        printf("%.9g", values[at]);
    }
    putchar(names ? '}' : ']');
}

static const char *truth(int value) { return value ? "true" : "false"; }

// Python counts characters where C counts bytes.
static void print_span(edgebert_text text, edgebert_span span) {
    printf(", \"start\": %zu, \"end\": %zu, \"start_utf16\": %zu, \"end_utf16\": %zu",
           count_characters(text.bytes, span.start), count_characters(text.bytes, span.end),
           span.start_utf16, span.end_utf16);
}

static void start_line(edgebert_text text) {
    printf("{\"text\": ");
    print_text(text.bytes, text.size);
}

static edgebert_status classify(const edgebert_model *model, edgebert_text text,
                                edgebert_error *error) {
    const edgebert_info *info = edgebert_describe(model);
    const edgebert_prediction *found;
    edgebert_status status = edgebert_classify(model, &text, NULL, 1, NULL, &found, error);
    if (status != EDGEBERT_OK) return status;
    start_line(text);
    printf(", \"label\": "), print_string(found->label);
    printf(", \"score\": %.9g", found->score);
    print_numbers("scores", found->scores, info->labels, info->label_count);
    printf(", \"truncated\": %s, \"labels\": [", truth(found->truncated));
    for (size_t at = 0; at < found->label_count; at++) {
        printf("%s", at ? ", " : ""), print_string(found->labels[at]);
    }
    if (strcmp(info->problem, "regression") == 0) {
        printf("], \"value\": %.9g", found->score);
    } else {
        printf("], \"value\": null");
    }
    print_numbers("logits", found->logits, NULL, info->label_count);
    if (found->familiarity < 0) {
        printf(", \"familiarity\": null, \"out_of_scope\": null");
    } else {
        printf(", \"familiarity\": %.9g, \"out_of_scope\": %s", found->familiarity,
               truth(found->out_of_scope));
    }
    if (found->passage.end) {
        print_span(text, found->passage);
    } else if (info->example_tokens) {
        printf(", \"start\": null, \"end\": null, \"start_utf16\": null, \"end_utf16\": null");
    }
    puts("}");
    edgebert_free(found);
    return status;
}

static edgebert_status tag(const edgebert_model *model, edgebert_text text, edgebert_error *error) {
    const edgebert_tagged *found;
    edgebert_status status = edgebert_tag(model, &text, 1, NULL, &found, error);
    if (status != EDGEBERT_OK) return status;
    start_line(text);
    printf(", \"entities\": [");
    for (size_t at = 0; at < found->count; at++) {
        edgebert_entity entity = found->entities[at];
        printf("%s", at ? ", " : "");
        start_line(
            (edgebert_text){text.bytes + entity.span.start, entity.span.end - entity.span.start});
        printf(", \"label\": "), print_string(entity.label);
        print_span(text, entity.span);
        printf(", \"score\": %.9g}", entity.score);
    }
    puts("]}");
    edgebert_free(found);
    return status;
}

static edgebert_status redact(const edgebert_model *model, edgebert_text text,
                              edgebert_error *error) {
    const edgebert_tagged *found;
    edgebert_status status = edgebert_redact(model, &text, 1, NULL, &found, error);
    if (status != EDGEBERT_OK) return status;
    start_line(found->redacted);
    printf(", \"hidden\": %zu}\n", found->count);
    edgebert_free(found);
    return status;
}

static edgebert_status embed(const edgebert_model *model, edgebert_text text,
                             edgebert_error *error) {
    const edgebert_embedding *found;
    edgebert_status status = edgebert_embed(model, &text, 1, NULL, &found, error);
    if (status != EDGEBERT_OK) return status;
    start_line(text);
    printf(", \"vector\": [");
    for (size_t at = 0; at < found->dimensions; at++) {
        printf("%s%.9g", at ? ", " : "", found->vector[at]);
    }
    printf("], \"truncated\": %s}\n", truth(found->truncated));
    edgebert_free(found);
    return status;
}

static int run(int count, char **arguments) {
    int redacts = count > 2 && strcmp(arguments[2], "--redact") == 0;
    if (count < 3 + redacts) {
        (void)fputs("usage: edgebert-c MODEL [--redact] TEXT...\n", stderr);
        return 2;
    }
    edgebert_model *model;
    edgebert_error error;
    edgebert_status status = edgebert_open(arguments[1], 0, &model, &error);
    for (int at = 2 + redacts; at < count && status == EDGEBERT_OK; at++) {
        edgebert_text text = {arguments[at], strlen(arguments[at])};
        const char *task = edgebert_describe(model)->task;
        if (redacts) {
            status = redact(model, text, &error);
        } else if (strcmp(task, "classification") == 0) {
            status = classify(model, text, &error);
        } else {
            status = strcmp(task, "tagging") == 0 ? tag(model, text, &error)
                                                  : embed(model, text, &error);
        }
    }
    edgebert_close(model);
    if (status != EDGEBERT_OK) (void)fprintf(stderr, "error: %s\n", error.message);
    return status != EDGEBERT_OK;
}

#ifdef _WIN32
#include <windows.h>

#include <shellapi.h>

// Windows gives `main` its arguments in the local code page, which loses most letters.
int main(void) {
    int count;
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), &count);
    char **arguments = wide ? calloc((size_t)count, sizeof *arguments) : NULL;
    if (!arguments) return 1;
    for (int at = 0; at < count; at++) {
        int size = WideCharToMultiByte(CP_UTF8, 0, wide[at], -1, NULL, 0, NULL, NULL);
        if (!(arguments[at] = malloc((size_t)size))) return 1;
        WideCharToMultiByte(CP_UTF8, 0, wide[at], -1, arguments[at], size, NULL, NULL);
    }
    return run(count, arguments);
}
#else
int main(int count, char **arguments) { return run(count, arguments); }
#endif
