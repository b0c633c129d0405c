// An open model, and what the calls of all tasks share.
#pragma once

#include "../base/team.h"
#include "../engine/maths.h"
#include "../engine/program.h"
#include "../text/rules.h"

// These are numbered as in edgebert_runtime/tables/.
typedef enum { CLASSIFICATION, TAGGING, EMBEDDING } TaskName;
typedef enum { SINGLE_LABEL, MULTI_LABEL, REGRESSION } Problem;
typedef enum { MEAN, FIRST, MAX, MEAN_SQRT_LEN, WEIGHTED_MEAN, LAST_TOKEN } PoolingMode;
typedef enum { KERNEL, PLAIN, ONE_VS_REST } Fitting;
typedef enum { SENTENCE, PARAGRAPH, WINDOW } Unit;

// The engine, and the memory that it lives and works in.
typedef struct {
    const Engine *engine;
    size_t width; // of its output
    bool per_text;
    size_t threads; // for a list of texts
    size_t sharing; // for one text. An efficiency core would slow the others
    size_t hidden_size;
    struct Slab *slabs;
    struct Shared {
        Team team;
        struct Workspace *spare; // the team's monitor guards it
    } *shared;
} Encoder;

typedef struct {
    size_t inputs, outputs;
    const float *weight, *bias;
    Activation activation;
} Layer;

// From a text's hidden states to one vector.
typedef struct {
    bool is_used, includes_prompt, normalizes;
    PoolingMode mode;
    Layer *dense;
    size_t dense_count, dimensions;
} Pooling;

typedef struct {
    Problem problem;
    bool reads_pairs, second_is_negative;
    Fitting fitting; // if there is pooling
    Layer anchors, output, outside;
    // What a text is compared with, to tell whether it is out of scope. See familiarity.py.
    const double *held_out;
    size_t held_out_count;
    Bytes known_tokens;
    double token_weight;
} Classifier;

typedef struct {
    const char *name, *text;
    size_t limit; // in tokens
} Prompt;

typedef struct {
    Prompt roles[2], *named;
    size_t named_count;
} Embedder;

typedef struct {
    const char *name;
    Text text;
    WordKind kind;
    bool is_own, is_identifier;
} EntityType;

typedef struct {
    char prefix; // B, I, E, S or O
    size_t type; // for O, one past the last
} Tag;

typedef struct {
    Unit unit;
    bool recases, tags_every_word;
    Tag *tags;         // for each label
    EntityType *types; // the model's own and those of identifiers, in the order of their names
    size_t type_count;
    Trie by_name;
    size_t identifiers[ID_TYPES], literal;
} Tagger;

// Nothing in it changes once it is open, but for what `encoder.shared` points to.
typedef struct edgebert_model {
    Pool pool;
    edgebert_info info;
    TaskName task;
    const char *description; // of the task
    Text prompt;             // the default one
    Tokenizer tokenizer;
    Encoder encoder;
    Pooling pooling;
    Classifier classifier;
    Embedder embedder;
    Tagger tagger;
} Model;

// ---- load_encoder.c and load_head.c ----

INTERNAL void load_encoder(Model *model, Reader *reader);
INTERNAL void free_encoder(Encoder *encoder, const System *system);
INTERNAL void load_head(Model *model, Reader *reader);

// ---- run.c ----

// How a tagger's window spells its words. See tagging/windows.py.
typedef enum { TYPED, RIVAL, RESTORED, BOLD } Spelling;

// One input of the encoder, with what decoding must know of it.
typedef struct {
    size_t start, count; // among the ids
    bool is_truncated;
    size_t skipped;    // its first tokens, which pooling leaves out
    Place passage;     // empty unless a text is judged passage by passage
    const Word *words; // whose tags are taken from it. Their tokens count from its start
    size_t word_count;
    bool starts_unit; // no entity runs on from the row before
    Spelling spelling;
    float *output; // once it has run: its pooled states, or else the engine's output
} Row;

typedef struct {
    const Model *model;
    Pool *pool;
    LIST(Row) rows;
    IdList ids, type_ids;
} Batch;

INTERNAL Batch new_batch(Pool *pool, const Model *model);
INTERNAL void run_batch(Batch *batch, bool pools);
INTERNAL void free_workspaces(Encoder *encoder, const System *system);

// ---- pooling.c ----

INTERNAL void pool_states(const Model *model, const Row *row, const float *states);
// A text's vector, of `pooling.dimensions`, from its rows' outputs. Null after a failure.
INTERNAL double *pooled_vector(Pool *pool, const Model *model, const Row *rows, size_t count);
INTERNAL double *apply_layer(Pool *pool, const Layer *layer, const double *inputs); // or null
INTERNAL void to_unit_length(double *vector, size_t size);

static inline double sigmoid(double x) { return 1 / (1 + exponential(-x)); }

// ---- rows.c ----

// Null after a failure. It lasts until the next is added.
INTERNAL Row *add_row(Batch *batch, Ids first, const Ids *second, size_t limit);
INTERNAL void drop_rows(Batch *batch, size_t kept);
// The ids of a prompt and a text: all of them, or more than the model can read at once.
INTERNAL Ids leading_ids(Pool *pool, const Model *model, Text prompt, Text text);
INTERNAL Ids all_ids(Pool *pool, const Model *model, Text text);
INTERNAL Ids joined(Pool *pool, Ids first, Ids second);
INTERNAL size_t unpooled_tokens(Call *call, const Model *model, Text prompt);
// As many rows as it takes to read a text or a pair whole, or one if `windows` is false.
INTERNAL void add_text_rows(Batch *batch, Text text, const Text *pair, bool windows);

// ---- requests.c ----

// Which options a call takes, beside `cancelled`.
enum {
    TAKES_THRESHOLD = 1,
    TAKES_MIN_FAMILIARITY = 2,
    TAKES_WINDOWS = 4,
    TAKES_RECASE = 8,
    TAKES_UNIT = 16,
    TAKES_LABELS = 32,
    TAKES_PROMPTS = 64,
    UNSET = -1,
};

typedef struct {
    Text text, pair;
    bool has_pair;
    size_t number;
    Row *rows; // once they have run
    size_t row_count;
    Ids ids; // of their whole batch
} Input;

// One call of the public interface.
typedef struct Request {
    Call call;
    const Model *model;
    edgebert_options options;
    Pool scratch, result_pool;
    void *results;
    size_t unpooled; // the first tokens of each row, which pooling leaves out
    // A task puts a Request first in a struct of its own, which these then get.
    void (*add_rows)(struct Request *request, Batch *batch, const Input *input);
    void (*decode)(struct Request *request, Pool *scratch, const Input *input);
} Request;

// `function` is the public name, for messages. It is followed by `finish_request`, even if false.
INTERNAL bool start_request(Request *request, const char *function, const Model *model,
                            TaskName task, const edgebert_options *options, unsigned taken,
                            edgebert_error *error);
INTERNAL bool check_text(Call *call, edgebert_text text, const char *name, size_t number);
INTERNAL Text decoded(Pool *pool, edgebert_text text);
// The array that the caller gets, or null.
INTERNAL void *new_results(Request *request, size_t count, size_t size);
// Rows of many inputs run together, and each input is then decoded in turn.
INTERNAL void process(Request *request, const edgebert_text *texts, const edgebert_text *pairs,
                      size_t count);
// `results` is the address of the caller's pointer.
INTERNAL edgebert_status finish_request(Request *request, void *results);

// Gives offsets as callers count them. It counts on from the last one that it was asked for.
typedef struct {
    Text text;
    size_t at, bytes, units;
} Counter;

INTERNAL edgebert_span span_of(Counter *counter, Place place);
