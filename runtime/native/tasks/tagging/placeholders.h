// A conversation's numbered placeholders: which one stands for what, and finding them in a reply.
#pragma once

#include "tagging.h"

typedef struct {
    Text placeholder, label, value;
    Text key; // these two are the value's
    size_t quality;
} Entry;

typedef struct {
    Text first; // of the full names that a word is in
    bool is_alone;
} FullName;

typedef struct edgebert_redactor {
    Pool pool;
    Settings settings;
    KnownNames known;
    LIST(Entry) entries;
    LIST(FullName) full_names;
    LIST(Text) labels; // that a placeholder may have, in order
    // To entries: by placeholder, by its letters and digits, and by its value's key.
    Trie by_placeholder, by_letters, by_key;
    Trie by_word; // to full names
    Trie counts;  // from labels to their last numbers
} Redactor;

INTERNAL void start_placeholders(Redactor *redactor, const Model *model,
                                 const edgebert_placeholder *mapping, size_t count);
INTERNAL void add_person(Redactor *redactor, Text label, Text value);
// What an earlier mark hid gets the same placeholder again.
INTERNAL Text placeholder_for(Redactor *redactor, Text text, Mark mark);
// The next stretch from `found->end` on that looks like a placeholder: "[PER_1]", "per_1".
INTERNAL bool find_placeholder(const Redactor *redactor, Text text, Place *found);
INTERNAL const Entry *entry_for(const Redactor *redactor, Text written); // or null
