#include "text.h"

uint32_t add_child(Trie *trie, uint32_t node, Char c) {
    if (!RESERVE(trie, 2)) return 0;
    if (!trie->count) trie->count = 1; // the root
    uint32_t *link = &trie->at[node].child;
    for (Char bits = c; *link && trie->at[*link].label != c; bits >>= 1) {
        link = &trie->at[*link].siblings[bits & 1];
    }
    if (!*link) {
        *link = (uint32_t)trie->count++;
        trie->at[*link].label = c;
    }
    return *link;
}

void set_value(Trie *trie, Text key, size_t value) {
    if (!RESERVE(trie, key.count + 2)) return;
    if (!trie->count) trie->count = 1;
    uint32_t node = 0;
    for (size_t at = 0; at < key.count; at++) node = add_child(trie, node, key.at[at]);
    trie->at[node].value = (uint32_t)(value + 1);
}

size_t look_up(const Trie *trie, Text key) {
    uint32_t node = 0;
    for (size_t at = 0; at < key.count; at++) {
        node = child_of(trie, node, key.at[at]);
        if (!node) return NONE;
    }
    return value_at(trie, node);
}

size_t longest_key(const Trie *trie, uint32_t node, Text text, size_t *length) {
    size_t value = NONE;
    for (size_t at = 0; at < text.count; at++) {
        node = child_of(trie, node, text.at[at]);
        if (!node) break;
        if (trie->at[node].value) value = value_at(trie, node), *length = at + 1;
    }
    return value;
}
