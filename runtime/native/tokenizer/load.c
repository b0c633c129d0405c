// Read the settings that tables/tokenizer.py writes, and the vocabulary that packing.py does.
#include "tokenizer.h"

enum {
    PACKED_HEADER = 10, // the magic, the version, and zlib's two bytes
    MOST_NORMALIZERS = 64,
    LONGEST_REPLACEMENT = 64,
    MOST_SLOTS = 32,
};

typedef struct {
    Bytes text, scores, charsmap, table;
} Sections;

static Bytes read_section(Reader *reader, Bytes body) {
    size_t start = read_number(reader, 0, body.size), end = read_number(reader, start, body.size);
    return start < end ? (Bytes){body.at + start, end - start} : (Bytes){0};
}

static Sections read_sections(Reader *reader, Pool *pool, Bytes stored) {
    Bytes own = read_blob(reader, 1), packed = own.size ? own : stored, body = {0};
    size_t size = read_number(reader, 0, LARGEST_SMALL_MEMBER);
    if (require(reader, packed.size > PACKED_HEADER)) {
        body.at =
            inflate(pool, (Bytes){packed.at + PACKED_HEADER, packed.size - PACKED_HEADER}, size);
    }
    if (!require(reader, body.at)) return (Sections){0};
    body.size = size;
    Sections sections;
    sections.text = read_section(reader, body);
    sections.scores = read_section(reader, body);
    sections.charsmap = read_section(reader, body);
    sections.table = read_section(reader, body);
    return sections;
}

static void load_list(Vocabulary *vocabulary, Text text, Char separator) {
    // Pieces share most of their letters with others. Pages that stay untouched cost nothing.
    if (!RESERVE(&vocabulary->pieces, text.count / 2)) return;
    for (size_t start = 0, end = 0; start <= text.count; start = ++end) {
        while (end < text.count && text.at[end] != separator) end++;
        set_value(&vocabulary->pieces, slice(text, start, end), vocabulary->size++);
    }
}

// The table has each node's count of children, and then each node's id. See trie.py.
static void load_trie(Vocabulary *vocabulary, Reader *reader, Text labels, Bytes table,
                      size_t id_bytes) {
    Trie *trie = &vocabulary->pieces;
    size_t nodes = labels.count, next = 1;
    if (!require(reader, nodes && table.size / id_bytes / 2 == nodes) ||
        !RESERVE(trie, nodes + 2)) {
        return;
    }
    for (uint32_t node = 0; node < next; node++) {
        uint64_t children = number_at(table.at + node * id_bytes, id_bytes);
        if (!require(reader, children <= nodes - next)) return;
        for (; children; children--, next++) {
            if (!require(reader, add_child(trie, node, labels.at[next]) == next)) return;
        }
        uint64_t id = number_at(table.at + (nodes + node) * id_bytes, id_bytes);
        bool is_piece = !(id >> (8 * id_bytes - 1));
        if (is_piece && require(reader, id < vocabulary->size)) {
            trie->at[node].value = (uint32_t)id + 1;
        }
    }
}

static void load_scores(Vocabulary *vocabulary, Pool *pool, Bytes scores, size_t bytes) {
    vocabulary->scores = NEW(pool, double, scores.size / bytes);
    if (!vocabulary->scores) return;
    vocabulary->size = scores.size / bytes;
    for (size_t id = 0; id < vocabulary->size; id++) {
        float single;
        copy_bytes(bytes == 4 ? (void *)&single : &vocabulary->scores[id], scores.at + id * bytes,
                   bytes);
        if (bytes == 4) vocabulary->scores[id] = single;
    }
}

static void load_merges(Vocabulary *vocabulary, Reader *reader, Bytes table, size_t id_bytes) {
    Trie *merges = &vocabulary->merges;
    size_t count = table.size / id_bytes / 2;
    if (!RESERVE(merges, vocabulary->size + count + 2)) return;
    merges->count = vocabulary->size;
    for (size_t rank = 0; rank < count; rank++) {
        const uint8_t *at = table.at + 2 * rank * id_bytes;
        uint32_t left = (uint32_t)number_at(at, id_bytes);
        if (!require(reader, left < vocabulary->size)) return;
        uint32_t node = add_child(merges, left, (Char)number_at(at + id_bytes, id_bytes));
        merges->at[node].value = (uint32_t)rank + 1;
    }
}

// Each id is stored as its distance from the one before.
static void load_splittable(Vocabulary *vocabulary, Pool *pool, Reader *reader) {
    Bytes steps = read_blob(reader, 4);
    vocabulary->is_splittable = NEW(pool, bool, vocabulary->size);
    uint64_t id = 0;
    for (size_t at = 0; at < steps.size && vocabulary->is_splittable; at += 4) {
        id += number_at(steps.at + at, 4);
        if (require(reader, id < vocabulary->size)) vocabulary->is_splittable[id] = true;
    }
}

static void load_continuation(Vocabulary *vocabulary, Text prefix) {
    vocabulary->continues = true;
    for (size_t at = 0; at < prefix.count && vocabulary->continues; at++) {
        vocabulary->continuation =
            child_of(&vocabulary->pieces, vocabulary->continuation, prefix.at[at]);
        vocabulary->continues = vocabulary->continuation;
    }
}

static size_t read_size(Reader *reader, size_t small) {
    size_t bytes = read_number(reader, small, 2 * small);
    return require(reader, bytes % small == 0) ? bytes : small;
}

static void load_vocabulary(Vocabulary *vocabulary, Pool *pool, Reader *reader, Sections sections) {
    SCRATCH(scratch, pool->call);
    Chars text = {.pool = &scratch};
    append_utf8(&text, sections.text.at, sections.text.size);
    vocabulary->pieces.pool = vocabulary->merges.pool = pool;
    vocabulary->algorithm = (Algorithm)read_number(reader, WORDPIECE, BYTE_PAIRS);
    vocabulary->unk_id = read_number(reader, vocabulary->algorithm != BYTE_PAIRS, UINT32_MAX) - 1;
    size_t id_bytes = read_size(reader, 2);
    if (vocabulary->algorithm == UNIGRAM) {
        load_scores(vocabulary, pool, sections.scores, read_size(reader, 4));
        vocabulary->unknown_score = read_real(reader);
        load_trie(vocabulary, reader, text_of(text), sections.table, id_bytes);
    } else {
        load_list(vocabulary, text_of(text), (Char)read_number(reader, 0, INVALID - 1));
    }
    if (vocabulary->algorithm == BYTE_PAIRS) {
        load_merges(vocabulary, reader, sections.table, id_bytes);
    }
    if (vocabulary->algorithm == WORDPIECE) {
        load_continuation(vocabulary, from_string(&scratch, read_string(reader)));
        vocabulary->longest_word = read_number(reader, 0, SIZE_MAX);
    } else {
        load_splittable(vocabulary, pool, reader);
    }
}

static void load_charsmap(Charsmap *charsmap, Pool *pool, Reader *reader, Bytes blob) {
    if (charsmap->units.size || !require(reader, blob.size >= 8)) return;
    size_t size = (size_t)number_at(blob.at, 4);
    uint8_t *copy = take(pool, blob.size - 4, 1);
    if (!copy || !require(reader, size && size <= blob.size - 4 && size % 4 == 0)) return;
    copy_bytes(copy, blob.at + 4, blob.size - 4);
    charsmap->units = (Bytes){copy, size};
    charsmap->replacements = (Bytes){copy + size, blob.size - 4 - size};
    charsmap->keeps_printable_ascii = keeps_printable_ascii(charsmap);
}

static void load_normalizers(Tokenizer *tokenizer, Pool *pool, Reader *reader, Bytes charsmap) {
    tokenizer->normalizer_count = read_number(reader, 0, MOST_NORMALIZERS);
    tokenizer->normalizers = NEW(pool, Normalizer, tokenizer->normalizer_count);
    for (size_t at = 0; tokenizer->normalizers && at < tokenizer->normalizer_count; at++) {
        Normalizer *step = &tokenizer->normalizers[at];
        step->kind = (Normalization)read_number(reader, CLEAN, PRECOMPILED);
        if (step->kind == STRIP) {
            step->strips_left = read_flag(reader);
            step->strips_right = read_flag(reader);
        } else if (step->kind == REPLACE) {
            step->pattern = read_number(reader, 0, COUNT(REPLACE_PATTERNS));
            step->old = from_string(pool, read_string(reader));
            step->content = from_string(pool, read_string(reader));
            require(reader,
                    (step->pattern || step->old.count) &&
                        greater(step->old.count, step->content.count) <= LONGEST_REPLACEMENT);
        } else if (step->kind == PRECOMPILED) {
            load_charsmap(&tokenizer->charsmap, pool, reader, charsmap);
        }
    }
}

static void load_splitter(Tokenizer *tokenizer, Reader *reader) {
    tokenizer->splitter = (Splitter)read_number(reader, BERT_SPLITTER, BYTE_LEVEL);
    if (tokenizer->splitter == METASPACE) {
        tokenizer->marker = (Char)read_number(reader, 0, INVALID - 1);
        tokenizer->prepends_marker = read_flag(reader);
        tokenizer->drops_whitespace = read_flag(reader);
    } else if (tokenizer->splitter == BYTE_LEVEL) {
        tokenizer->adds_space = read_flag(reader);
    }
}

static uint32_t read_id(Reader *reader) { return (uint32_t)read_number(reader, 0, UINT32_MAX); }

static void load_added(AddedTokens *added, Pool *pool, Reader *reader) {
    size_t count = read_count(reader);
    added->spellings.pool = pool;
    added->tokens = NEW(pool, AddedToken, count);
    for (size_t at = 0; added->tokens && at < count; at++) {
        SCRATCH(scratch, pool->call);
        Bytes spelling = read_blob(reader, 1); // it may hold zero bytes
        Chars key = {.pool = &scratch};
        append_utf8(&key, spelling.at, minus(spelling.size, 1));
        set_value(&added->spellings, text_of(key), at);
        AddedToken *token = &added->tokens[at];
        token->id = read_id(reader);
        token->single_word = read_flag(reader);
        token->lstrip = read_flag(reader);
        token->rstrip = read_flag(reader);
    }
}

static void load_trimming(Tokenizer *tokenizer, Reader *reader) {
    tokenizer->trims = read_flag(reader);
    if (!tokenizer->trims) return;
    tokenizer->spares_first_space = read_flag(reader);
    Bytes margins = read_blob(reader, sizeof *tokenizer->margins);
    tokenizer->margins = (const void *)margins.at;
    tokenizer->margin_count = margins.size / sizeof *tokenizer->margins;
}

static void load_template(Template *template, Pool *pool, Reader *reader, size_t texts) {
    template->count = read_number(reader, texts, MOST_SLOTS);
    template->slots = NEW(pool, Slot, template->count);
    for (size_t at = 0; template->slots && at < template->count; at++) {
        Slot *slot = &template->slots[at];
        slot->is_text = read_flag(reader);
        slot->id = read_id(reader);
        slot->type_id = read_id(reader);
        template->special_count += !slot->is_text;
        if (template->special_count == at + 1) template->prefix_length++;
    }
    require(reader, template->count == template->special_count + texts);
}

void load_tokenizer(Tokenizer *tokenizer, Pool *pool, Reader *reader, Bytes stored) {
    SCRATCH(scratch, pool->call);
    Sections sections = read_sections(reader, &scratch, stored);
    load_vocabulary(&tokenizer->vocabulary, pool, reader, sections);
    load_normalizers(tokenizer, pool, reader, sections.charsmap);
    load_splitter(tokenizer, reader);
    load_added(&tokenizer->added_as_typed, pool, reader);
    load_added(&tokenizer->added_normalized, pool, reader);
    load_trimming(tokenizer, reader);
    load_template(&tokenizer->single, pool, reader, 1);
    load_template(&tokenizer->pair, pool, reader, 2);
    tokenizer->truncates_left = read_flag(reader);
}
