// Fit one or two texts into the length limit, between the special tokens: template.py.
#include "tokenizer.h"

bool frame(const Tokenizer *tokenizer, Ids first, const Ids *second, size_t limit, IdList *ids,
           IdList *type_ids) {
    const Template *template = second ? &tokenizer->pair : &tokenizer->single;
    const Ids texts[] = {first, second ? *second : TEXT(U"")};
    size_t kept[] = {texts[0].count, texts[1].count}, room = minus(limit, template->special_count);
    bool is_cut = kept[0] + kept[1] > room;
    if (is_cut) { // the longer text gives way first
        size_t shorter = lesser(lesser(kept[0], kept[1]), room / 2);
        kept[0] = kept[0] > kept[1] ? room - shorter : shorter;
        kept[1] = room - kept[0];
    }
    for (size_t at = 0, text = 0; at < template->count; at++) {
        const Slot *slot = &template->slots[at];
        Ids own = {&slot->id, 1};
        if (slot->is_text && text < COUNT(texts)) {
            size_t start = tokenizer->truncates_left ? texts[text].count - kept[text] : 0;
            own = slice(texts[text], start, start + kept[text]);
            text++;
        }
        append(ids, own);
        for (size_t k = 0; k < own.count; k++) PUSH(type_ids, slot->type_id);
    }
    return is_cut;
}
