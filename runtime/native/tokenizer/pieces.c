// From a word, as the vocabulary spells it, to its pieces: wordpiece.py, unigram.py and bpe.py.
#include "tokenizer.h"

// What is known of one place in a word.
typedef struct Position {
    uint32_t id;
    uint32_t start, end; // Unigram: of the best last piece. BPE: of the piece before, and of this
    double total;
} Position;

static void add_piece(Cut *cut, size_t id, size_t end) {
    PUSH(&cut->pieces, {(uint32_t)id, (uint32_t)end});
}

static Position *positions_for(Cut *cut, Text word) {
    return RESERVE(&cut->positions, word.count + 1) ? cut->positions.at : NULL;
}

// The longest piece that fits, again and again. One unknown piece makes the word unknown.
static void cut_wordpiece(const Vocabulary *vocabulary, Text word, Cut *cut) {
    for (size_t end = 0, length = 0; end < word.count;) {
        size_t id = NONE;
        if (word.count <= vocabulary->longest_word && (!end || vocabulary->continues)) {
            uint32_t node = end ? vocabulary->continuation : 0;
            id = longest_key(&vocabulary->pieces, node, slice(word, end, NONE), &length);
        }
        if (id == NONE) {
            cut->pieces.count = 0;
            add_piece(cut, vocabulary->unk_id, word.count);
            return;
        }
        add_piece(cut, id, end += length);
    }
}

// A tie goes to the piece that starts first, as in the reference.
static void consider(Position *best, size_t start, size_t end, size_t id, double score) {
    double total = best[start].total + score;
    if (total > best[end].total) best[end] = (Position){(uint32_t)id, (uint32_t)start, 0, total};
}

// For each prefix of the word, the last piece of its best cut.
static void find_best_cuts(const Vocabulary *vocabulary, Text word, Position *best) {
    const Trie *trie = &vocabulary->pieces;
    best[0] = (Position){0};
    for (size_t end = 1; end <= word.count; end++) {
        best[end] = (Position){.total = -__builtin_inf()};
    }
    for (size_t start = 0; start < word.count; start++) {
        uint32_t node = child_of(trie, 0, word.at[start]);
        if (!node || value_at(trie, node) == NONE) {
            consider(best, start, start + 1, vocabulary->unk_id, vocabulary->unknown_score);
        }
        for (size_t end = start + 1; node; end++) {
            size_t id = value_at(trie, node);
            if (id != NONE) consider(best, start, end, id, vocabulary->scores[id]);
            node = end < word.count ? child_of(trie, node, word.at[end]) : 0;
        }
    }
}

// Unknown neighbours make one piece.
static void cut_unigram(const Vocabulary *vocabulary, Text word, Cut *cut) {
    Position *best = positions_for(cut, word);
    if (!best) return;
    find_best_cuts(vocabulary, word, best);
    for (size_t end = word.count, start; end; end = start) {
        size_t id = best[end].id;
        start = best[end].start;
        if (id == vocabulary->unk_id) {
            while (start && best[start].id == id) start = best[start].start;
            size_t spelled_out = look_up(&vocabulary->pieces, slice(word, start, end));
            if (spelled_out != NONE) id = spelled_out;
        }
        add_piece(cut, id, end);
    }
    Piece *pieces = cut->pieces.at;
    for (size_t first = 0, past = cut->pieces.count; first + 1 < past; first++, past--) {
        Piece swapped = pieces[first];
        pieces[first] = pieces[past - 1], pieces[past - 1] = swapped;
    }
}

static size_t rank_of(const Vocabulary *vocabulary, const Position *left, const Position *right) {
    const Trie *merges = &vocabulary->merges;
    uint32_t node = left->id < vocabulary->size ? child_of(merges, left->id, right->id) : 0;
    return node ? value_at(merges, node) : NONE;
}

// A heap of merges, by rank and then by place, keeps long words from taking quadratic time.
static void queue_merge(Cut *cut, size_t rank, size_t place) {
    if (rank == NONE || !RESERVE(&cut->queue, 1)) return;
    uint64_t *heap = cut->queue.at, merge = (uint64_t)rank << 32 | place;
    size_t at = cut->queue.count++;
    for (; at && heap[(at - 1) / 2] > merge; at = (at - 1) / 2) heap[at] = heap[(at - 1) / 2];
    heap[at] = merge;
}

static uint64_t next_merge(Cut *cut) {
    uint64_t *heap = cut->queue.at, first = heap[0], last = heap[--cut->queue.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < cut->queue.count; at = child) {
        child += child + 1 < cut->queue.count && heap[child + 1] < heap[child];
        if (heap[child] >= last) break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

// A place's `end` is 0 once its piece has been merged into its left neighbour.
static void cut_byte_pairs(const Vocabulary *vocabulary, Text word, Cut *cut) {
    Position *at = positions_for(cut, word);
    if (!at) return;
    for (uint32_t k = 0; k < word.count; k++) {
        at[k] = (Position){(uint32_t)look_up(&vocabulary->pieces, slice(word, k, k + 1)), k - 1,
                           k + 1, 0};
        if (k) queue_merge(cut, rank_of(vocabulary, &at[k - 1], &at[k]), k - 1);
    }
    while (cut->queue.count) {
        uint64_t merge = next_merge(cut);
        uint32_t left = (uint32_t)merge, right = at[left].end;
        if (!right || right == word.count ||
            rank_of(vocabulary, &at[left], &at[right]) != merge >> 32) {
            continue;
        }
        uint32_t end = at[left].end = at[right].end, before = at[left].start;
        at[left].id = (uint32_t)look_up(&vocabulary->pieces, slice(word, left, end));
        at[right].end = 0, at[end].start = left;
        if (left) queue_merge(cut, rank_of(vocabulary, &at[before], &at[left]), before);
        if (end < word.count) queue_merge(cut, rank_of(vocabulary, &at[left], &at[end]), left);
    }
    for (size_t k = 0; k < word.count; k = at[k].end) add_piece(cut, at[k].id, at[k].end);
}

void cut_word(const Vocabulary *vocabulary, Text word, Cut *cut) {
    cut->pieces.count = 0;
    if (vocabulary->algorithm == WORDPIECE) {
        cut_wordpiece(vocabulary, word, cut);
        return;
    }
    size_t id = look_up(&vocabulary->pieces, word);
    if (id != NONE && !vocabulary->is_splittable[id]) {
        add_piece(cut, id, word.count);
    } else if (vocabulary->algorithm == UNIGRAM) {
        cut_unigram(vocabulary, word, cut);
    } else {
        cut_byte_pairs(vocabulary, word, cut);
    }
}
