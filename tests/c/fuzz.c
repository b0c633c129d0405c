// libFuzzer's targets. fuzzing.py builds them, and writes the models that FUZZ_MODELS names.
//
// With FUZZ_TARGET=file, an input is a zip, or else a file's tables, which get a sound zip around
// them. With FUZZ_TARGET=text, it is four bytes of options and then a text.
#include "probe.c"

#include <stdio.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : __builtin_trap())

static struct {
    Bytes weights, tokenizer;
    uint32_t weights_crc;
    Model *model;
} subjects[64];
static size_t subject_count;
static bool fuzzes_files;
static Crc crc;

static void check_tagged(edgebert_text text, const edgebert_tagged *tagged) {
    for (size_t at = 0, done = 0; tagged && at < tagged->count; at++) {
        edgebert_span span = tagged->entities[at].span;
        CHECK(done <= span.start && span.start <= span.end && span.end <= text.size);
        CHECK(span.end == text.size || (text.bytes[span.end] & 0xc0) != 0x80);
        done = span.end;
    }
    edgebert_free(tagged);
}

static void converse(const Model *model, edgebert_text text, edgebert_text other,
                     const edgebert_options *options) {
    edgebert_placeholder saved = {{"[OLD_3]", 7}, other};
    edgebert_redactor *redactor;
    if (edgebert_redactor_open(model, &saved, 1, options, &redactor, NULL)) return;
    for (int turn = 0; turn < 2; turn++) {
        const edgebert_text *safe, *back = NULL;
        if (!edgebert_redactor_redact(redactor, turn ? other : text, NULL, &safe, NULL)) {
            edgebert_redactor_restore(redactor, *safe, &back, NULL);
        }
        edgebert_free(safe), edgebert_free(back);
    }
    const edgebert_placeholder *mapping;
    size_t count;
    edgebert_redactor_mapping(redactor, &mapping, &count, NULL);
    edgebert_free(mapping);
    edgebert_redactor_close(redactor);
}

static void use(const Model *model, edgebert_text text, edgebert_text other, unsigned choice) {
    static const char *const units[] = {NULL, "paragraph", "window", NULL}, *const people[] = {
                                                                                "PER", "PHONE",
                                                                                NULL};
    edgebert_options options = EDGEBERT_DEFAULTS;
    edgebert_error error;
    const void *found = NULL;
    if (model->task == TAGGING) {
        options.unit = units[choice >> 2 & 3];
        options.recase = choice >> 4 & 1;
        options.threshold = choice & 32 ? 0.3 : -1;
        options.labels = choice & 64 && choice & 3 ? people : NULL;
        if (choice & 2) return converse(model, text, other, &options);
        (choice & 1 ? edgebert_redact : edgebert_tag)(model, &text, 1, &options, (void *)&found,
                                                      &error);
        return check_tagged(text, found);
    }
    options.windows = !(choice & 4);
    if (model->task == EMBEDDING) {
        options.role = choice & 1 ? "query" : NULL;
        edgebert_embed(model, &text, 1, &options, (void *)&found, &error);
    } else if (choice & 2) {
        edgebert_rerank(model, other, &text, 1, &options, (void *)&found, &error);
    } else {
        edgebert_classify(model, &text, choice & 1 ? &other : NULL, 1, &options, (void *)&found,
                          &error);
    }
    edgebert_free(found);
}

static uint8_t *put_number(uint8_t *to, uint64_t value, size_t size) {
    memcpy(to, &value, size);
    return to + size;
}

// Only the fields that the library reads are filled in.
static size_t write_zip(uint8_t *zip, const Bytes members[3]) {
    static const char *const names[] = {"weights.bin", "tokenizer.bin", "tables.bin"};
    uint8_t *to = zip;
    size_t starts[3];
    for (size_t at = 0; at < 3; at++) {
        starts[at] = (size_t)(to - zip);
        to = put_number(to + 28, 2, 2) + 2;
        memcpy(to, members[at].at, members[at].size);
        to += members[at].size;
    }
    uint8_t *directory = to;
    for (size_t at = 0; at < 3; at++) {
        memcpy(to, "PK\1\2", 4);
        uint8_t *sizes = put_number(to + 16, crc32_of(&crc, 0, members[at]), 4);
        put_number(put_number(put_number(sizes, members[at].size, 4), members[at].size, 4),
                   strlen(names[at]), 2);
        memcpy(put_number(to + 42, starts[at], 4), names[at], strlen(names[at]));
        to += 46 + strlen(names[at]);
    }
    memcpy(to, "PK\5\6", 4);
    put_number(put_number(to + 12, (size_t)(to - directory), 4), (size_t)(directory - zip), 4);
    return (size_t)(to - zip) + 22;
}

static void fuzz_file(Bytes input) {
    static const char sample[] = "Ada É'd 東🙂 ``the [SEP] okafor! a@b.org 555-0101. WILL";
    uint8_t *zip = NULL;
    for (size_t at = 0; at < subject_count && !zip && input.size > 2 && memcmp(input.at, "PK", 2);
         at++) {
        if (!memmem(input.at, lesser(input.size, 256), &subjects[at].weights_crc, 4)) continue;
        const Bytes members[] = {subjects[at].weights, subjects[at].tokenizer, input};
        zip = calloc(members[0].size + members[1].size + input.size + 400, 1);
        input = (Bytes){zip, write_zip(zip, members)};
    }
    Model *model;
    edgebert_error error;
    if (!edgebert_open_memory(input.at, input.size, 1, &model, &error)) {
        unsigned choice = crc32_of(&crc, 0, input);
        use(model, (edgebert_text){sample, sizeof sample - 1}, (edgebert_text){"an ada", 6},
            choice);
        edgebert_close(model);
    }
    free(zip);
}

// Outputs that depend on the token alone, and cost nothing. A tagger mostly says O.
static size_t script_width, script_per_text;

static void answer_by_token(size_t texts, const uint32_t *lengths, const uint32_t *ids,
                            const uint32_t *types, float *output) {
    (void)types;
    for (size_t text = 0; text < texts; ids += lengths[text++]) {
        for (size_t token = 0; token < (script_per_text ? 1 : lengths[text]); token++) {
            uint32_t state = ids[script_per_text ? lengths[text] / 2 : token] + 1;
            for (size_t k = 0; k < script_width; k++) {
                state = state * 2654435761U + 12345;
                *output++ = (float)(state >> 24) / (k ? 16 : 6);
            }
        }
    }
}

static void fuzz_text(Bytes input) {
    if (input.size < 4) return;
    const Model *model = subjects[input.at[0] % subject_count].model;
    edgebert_text text = {(const char *)input.at + 4, input.size - 4};
    edgebert_text other = {text.bytes, lesser(input.at[2], text.size)};
    script_width = model->encoder.width, script_per_text = model->encoder.per_text;
    probe_script = answer_by_token;
    probe_fails_in = input.at[1] & 128 ? input.at[3] * (1 + input.at[3] / 64) : -1;
    use(model, text, other, input.at[1]);
    probe_fails_in = -1;
    free_workspaces((Encoder *)&model->encoder, &edgebert_system);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    long blocks = probe_blocks;
    (fuzzes_files ? fuzz_file : fuzz_text)((Bytes){bytes, size});
    CHECK(probe_blocks == blocks);
    return 0;
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    static Call call;
    static Pool pool;
    call = start_call(&edgebert_system, NULL), pool = new_pool(&call);
    prepare_crc(&crc);
    fuzzes_files = strcmp(getenv("FUZZ_TARGET"), "file") == 0;
    for (char *path = strtok(getenv("FUZZ_MODELS"), ":"); path;
         path = strtok(NULL, ":"), subject_count++) {
        int file = open(path, O_RDONLY);
        Source source = {.name = path,
                         .size = (uint64_t)lseek(file, 0, SEEK_END),
                         .read = read_file,
                         .file = &file};
        Archive archive = {0};
        CHECK(subject_count < COUNT(subjects) && open_archive(&archive, &call, &source));
        subjects[subject_count].weights = read_member(&archive, &pool, archive.weights);
        subjects[subject_count].tokenizer = read_member(&archive, &pool, archive.tokenizer);
        subjects[subject_count].weights_crc = archive.weights.crc;
        CHECK(!edgebert_open(path, 1, &subjects[subject_count].model, NULL));
        free_workspaces(&subjects[subject_count].model->encoder, &edgebert_system);
        close(file);
    }
    return 0;
}
