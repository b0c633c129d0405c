// Tagging and redacting. Each file repeats the modules of edgebert_runtime/tasks/tagging/ that it
// names.
#pragma once

#include "../model.h"

// A call's options, once they are checked.
typedef struct {
    Unit unit;
    bool recases;
    double threshold; // or UNSET
    bool *wanted;     // by type, and false one past the last
} Settings;

typedef struct {
    Request request;
    Settings settings;
} Tagging;

// ---- tag.c ----

INTERNAL bool read_settings(Tagging *tagging, Pool *pool, double default_threshold);
INTERNAL void give_entities(Request *request, const Input *input, Marks marks);

// ---- readings.c ----

INTERNAL void add_tagging_rows(Request *request, Batch *batch, const Input *input);
// Each unit, and then its bold spelling, for the names that still lack their capitals.
INTERNAL void add_redaction_rows(Request *request, Batch *batch, const Input *input);

static inline float *logits_of(const Model *model, const Row *row, size_t word) {
    return row->output + row->words[word].token * model->info.label_count;
}

// ---- entities.c ----

// In floats, so that scores tie where Python's do.
INTERNAL void softmax(const float *logits, size_t count, float *probabilities);
INTERNAL size_t likeliest(const float *values, size_t count);

// Takes one text's rows in order, and gives its entities.
typedef struct {
    const Model *model;
    const Settings *settings;
    Text text;
    bool scores_by_surest; // word, and not by their mean
    Marks *entities;
    float *probabilities; // room for one word's
    // The entity so far, and whether its last tag allows another word.
    Places words;
    size_t type, scored;
    bool is_open;
    double score;
} EntityReader;

INTERNAL EntityReader new_entity_reader(const Tagging *tagging, Text text, Marks *entities);
INTERNAL void read_entities(EntityReader *reader, const Row *row);
INTERNAL void finish_entity(EntityReader *reader);

// ---- names.c ----

// A word's probability of being in any entity, which is 0 if it has no hint, and its likeliest
// type.
typedef struct {
    float probability;
    uint32_t type;
} Hint;

typedef struct {
    Marks entities; // two readings' may overlap
    Marks sure_words;
    Hint *hints; // by the word's start
} Names;

INTERNAL Names read_names(Pool *pool, const Tagging *tagging, const Input *input);

// ---- repeats.c ----

// A cleaned part of a text, with margins. Its origins are offsets into the whole. See scanning.py.
typedef struct {
    Tracked clean;
    Text text, shape;
    Place own;
} Scan;

INTERNAL Scan scan_part(Pool *pool, Text text, Place part);
// Add a mark of the scan to those of the whole text, unless it lies in the margins.
INTERNAL void add_placed(Marks *marks, const Scan *scan, Place place, size_t type, double score);

typedef struct {
    size_t type;
    double score;
    bool is_person;
    bool is_common; // it is a plain word too, as "Will" is
} Name;

typedef struct {
    const Model *model;
    LIST(Name) names;
    Trie by_word, secrets;
} KnownNames;

INTERNAL KnownNames new_known_names(Pool *pool, const Model *model);
INTERNAL void add_secret(KnownNames *known, Text secret);
INTERNAL void add_name(KnownNames *known, Text typed, size_t type, double score);
INTERNAL void add_mailbox(KnownNames *known, Text typed, size_t person);
INTERNAL void add_repeats(Marks *marks, const KnownNames *known, const Scan *scan,
                          const Hint *hints);

// ---- redact.c ----

// What a text hides, as one layer. `known` learns its names, and may have others' already.
INTERNAL Marks hidden_marks(Pool *pool, const Tagging *tagging, const Input *input,
                            KnownNames *known);

enum { REDACTION_OPTIONS = TAKES_THRESHOLD | TAKES_RECASE | TAKES_UNIT | TAKES_LABELS };
