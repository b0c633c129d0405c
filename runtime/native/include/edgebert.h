/* edgebert: text in, answers out, from a .ebert file. docs/c.md is the guide.
 *
 * Text is UTF-8. A call that can fail returns a status, and fills `error` unless that is null.
 * It gives an array with one result for each text, which edgebert_free frees with all that it
 * points to. Labels belong to the model, and last until it is closed.
 *
 * Any number of threads may use one model at once. Later releases add functions, and add fields
 * only at the ends of edgebert_options and edgebert_info.
 */
#ifndef EDGEBERT_H
#define EDGEBERT_H

#include <stddef.h>

#ifndef EDGEBERT_API
#define EDGEBERT_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum edgebert_status {
    EDGEBERT_OK,
    EDGEBERT_FILE_ERROR,   /* missing, damaged, too old, too new, or made for another task */
    EDGEBERT_INPUT_ERROR,  /* a text or an option cannot be used */
    EDGEBERT_DEVICE_ERROR, /* this processor fails the model's self-test, or gave NaN */
    EDGEBERT_NO_MEMORY,
    EDGEBERT_CANCELLED
} edgebert_status;

/* The cause and the way out. It never quotes a text. */
typedef struct edgebert_error {
    char message[1024];
} edgebert_error;

/* It need not end in a zero byte. One that the library gives does, after its `size` bytes. */
typedef struct edgebert_text {
    const char *bytes;
    size_t size;
} edgebert_text;

/* A stretch of a text, in bytes and in the UTF-16 units that many languages' strings count. */
typedef struct edgebert_span {
    size_t start, end, start_utf16, end_utf16;
} edgebert_span;

EDGEBERT_API const char *edgebert_version(void);
EDGEBERT_API void edgebert_free(const void *results);

/* ---- Models ---- */

typedef struct edgebert_model edgebert_model;

typedef struct edgebert_info {
    const char *task;    /* "classification", "tagging" or "embedding" */
    const char *problem; /* a classifier's: "single_label", "multi_label" or "regression" */
    const char *const *labels;
    size_t label_count;
    size_t max_length;     /* the most tokens that are read at once */
    size_t example_tokens; /* if not 0, a much longer text is classified by its passages */
    const char *kernels;   /* the instruction set in use */
    const char *json;      /* source, licence, hash and verification report: Python's `info` */
} edgebert_info;

/* `threads` is the most that one call uses, or 0 for every core. The path is UTF-8 on Windows too.
 * The file is read whole, and may be changed or deleted afterwards. */
EDGEBERT_API edgebert_status edgebert_open(const char *path, size_t threads, edgebert_model **model,
                                           edgebert_error *error);

/* The bytes must stay until the model is closed, since its largest table is not copied. */
EDGEBERT_API edgebert_status edgebert_open_memory(const void *bytes, size_t size, size_t threads,
                                                  edgebert_model **model, edgebert_error *error);

EDGEBERT_API const edgebert_info *edgebert_describe(const edgebert_model *model);

/* Its calls must have returned. Null is allowed. */
EDGEBERT_API void edgebert_close(edgebert_model *model);

/* ---- Options ---- */

/* Pass null for the defaults, or start from `edgebert_options options = EDGEBERT_DEFAULTS;`.
 * They are Python's keywords. A call refuses one that is set and does not apply to it. */
typedef struct edgebert_options {
    size_t size;
    /* Asked often, on the calling thread. If it gives other than 0, the call is cancelled. */
    int (*cancelled)(void *context);
    void *context;
    double threshold;          /* classify (multi-label), tag, redact */
    double min_familiarity;    /* classify: under this, a text is out of scope */
    int windows;               /* classify, rerank, embed: 0 cuts a long text */
    int recase;                /* tag, redact: 1 restores capitals, and 0 reads text as typed */
    const char *unit;          /* tag, redact: "sentence", "paragraph" or "window" */
    const char *const *labels; /* redact: the types to hide, then null */
    const char *role;          /* embed: "query" or "document" */
    const char *prompt;        /* embed: the text that goes before each, or... */
    const char *prompt_name;   /* ...the name of one of the model's own */
} edgebert_options;

#define EDGEBERT_DEFAULTS {sizeof(edgebert_options), 0, 0, -1, -1, -1, -1, 0, 0, 0, 0, 0}

/* ---- Classifying and reranking ---- */

typedef struct edgebert_prediction {
    const char *label;             /* the likeliest */
    double score;                  /* its probability; for regression, the first output */
    const double *scores, *logits; /* for each of the model's labels */
    const char *const *labels;     /* all that reach the threshold, likeliest first */
    size_t label_count;
    double familiarity; /* from 0 to 1, or -1 if the file cannot tell */
    int out_of_scope;
    int truncated;
    edgebert_span passage; /* the one that is most like the examples; empty if read whole */
} edgebert_prediction;

/* `pairs` is null, or has a second text for each. One whose `bytes` are null is no pair. */
EDGEBERT_API edgebert_status edgebert_classify(const edgebert_model *model,
                                               const edgebert_text *texts,
                                               const edgebert_text *pairs, size_t count,
                                               const edgebert_options *options,
                                               const edgebert_prediction **predictions,
                                               edgebert_error *error);

typedef struct edgebert_match {
    size_t index; /* among the texts */
    double score; /* above 0 is likelier relevant than not */
    int truncated;
} edgebert_match;

/* The matches come best first. */
EDGEBERT_API edgebert_status edgebert_rerank(const edgebert_model *model, edgebert_text query,
                                             const edgebert_text *texts, size_t count,
                                             const edgebert_options *options,
                                             const edgebert_match **matches, edgebert_error *error);

/* ---- Embedding ---- */

typedef struct edgebert_embedding {
    const float *vector;
    size_t dimensions;
    int truncated;
} edgebert_embedding;

EDGEBERT_API edgebert_status edgebert_embed(const edgebert_model *model, const edgebert_text *texts,
                                            size_t count, const edgebert_options *options,
                                            const edgebert_embedding **embeddings,
                                            edgebert_error *error);

/* ---- Tagging and redacting ---- */

typedef struct edgebert_entity {
    const char *label;
    double score;
    edgebert_span span;
} edgebert_entity;

typedef struct edgebert_tagged {
    const edgebert_entity *entities;
    size_t count;
    edgebert_text redacted; /* from edgebert_redact: the text with "[TYPE]" for each entity */
} edgebert_tagged;

EDGEBERT_API edgebert_status edgebert_tag(const edgebert_model *model, const edgebert_text *texts,
                                          size_t count, const edgebert_options *options,
                                          const edgebert_tagged **tagged, edgebert_error *error);

/* Hides names and identifiers. It would rather hide a plain word than miss a name. */
EDGEBERT_API edgebert_status edgebert_redact(const edgebert_model *model,
                                             const edgebert_text *texts, size_t count,
                                             const edgebert_options *options,
                                             const edgebert_tagged **tagged, edgebert_error *error);

/* One conversation's numbered placeholders, such as "[PER_1]". Use it from one thread at a time,
 * and only while its model is open. */
typedef struct edgebert_redactor edgebert_redactor;

typedef struct edgebert_placeholder {
    edgebert_text placeholder, value;
} edgebert_placeholder;

/* `mapping` is an earlier redactor's, or has no entries. The options are those of edgebert_redact,
 * and hold for all its calls. */
EDGEBERT_API edgebert_status edgebert_redactor_open(const edgebert_model *model,
                                                    const edgebert_placeholder *mapping,
                                                    size_t count, const edgebert_options *options,
                                                    edgebert_redactor **redactor,
                                                    edgebert_error *error);

/* Of the options, only `cancelled` applies. */
EDGEBERT_API edgebert_status edgebert_redactor_redact(edgebert_redactor *redactor,
                                                      edgebert_text text,
                                                      const edgebert_options *options,
                                                      const edgebert_text **redacted,
                                                      edgebert_error *error);

/* Puts back what the placeholders in a reply hide, even if their case or brackets have changed. */
EDGEBERT_API edgebert_status edgebert_redactor_restore(edgebert_redactor *redactor,
                                                       edgebert_text text,
                                                       const edgebert_text **restored,
                                                       edgebert_error *error);

/* Keep it as secret as the texts. */
EDGEBERT_API edgebert_status edgebert_redactor_mapping(edgebert_redactor *redactor,
                                                       const edgebert_placeholder **mapping,
                                                       size_t *count, edgebert_error *error);

EDGEBERT_API void edgebert_redactor_close(edgebert_redactor *redactor);

#ifdef __cplusplus
}
#endif
#endif
