// Read what edgebert_runtime/tables/head.py writes, and check it against the engine's output.
#include "model.h"

enum { MOST_DENSE_LAYERS = 16 };

static const float *load_floats(Pool *pool, Reader *reader, size_t rows, size_t columns) {
    const Archive *archive = reader->archive;
    size_t offset = read_number(reader, 0, (size_t)archive->weights.size);
    size_t room = ((size_t)archive->weights.size - offset) / sizeof(float);
    if (!require(reader, rows <= room / columns)) return NULL;
    size_t count = rows * columns;
    float *floats = NEW(pool, float, count);
    bool is_sound = floats && read_source(archive->source, archive->weights.start + offset,
                                          count * sizeof(float), floats);
    for (size_t at = 0; is_sound && at < count; at++) is_sound = __builtin_isfinite(floats[at]);
    return require(reader, is_sound) ? floats : NULL;
}

static void load_layer(Layer *layer, Pool *pool, Reader *reader, size_t inputs) {
    layer->inputs = inputs;
    layer->outputs = read_number(reader, 1, UINT32_MAX);
    layer->weight = load_floats(pool, reader, inputs, layer->outputs);
    layer->bias = load_floats(pool, reader, 1, layer->outputs);
}

static void load_pooling(Model *model, Reader *reader) {
    Pooling *pooling = &model->pooling;
    size_t size = model->encoder.width;
    pooling->mode = (PoolingMode)read_number(reader, MEAN, LAST_TOKEN);
    pooling->includes_prompt = read_flag(reader);
    pooling->dense_count = read_number(reader, 0, MOST_DENSE_LAYERS);
    pooling->dense = NEW(&model->pool, Layer, pooling->dense_count);
    for (size_t at = 0; pooling->dense && at < pooling->dense_count; at++) {
        pooling->dense[at].activation = (Activation)read_number(reader, IDENTITY, TANH);
        load_layer(&pooling->dense[at], &model->pool, reader, size);
        size = pooling->dense[at].outputs;
    }
    pooling->normalizes = read_flag(reader);
    size_t kept = read_number(reader, 0, size);
    pooling->dimensions = kept ? kept : size;
}

// Gives how many logits it makes.
static size_t load_fitted(Model *model, Reader *reader) {
    Classifier *classifier = &model->classifier;
    size_t inputs = model->pooling.dimensions;
    classifier->fitting = (Fitting)read_number(reader, KERNEL, ONE_VS_REST);
    if (classifier->fitting == KERNEL) {
        load_layer(&classifier->anchors, &model->pool, reader, inputs);
        inputs = classifier->anchors.outputs;
    }
    load_layer(&classifier->output, &model->pool, reader, inputs);
    if (classifier->fitting == KERNEL) {
        load_layer(&classifier->outside, &model->pool, reader, inputs);
    }
    return classifier->output.outputs;
}

static void load_classifier(Model *model, Reader *reader) {
    static const char *const problems[] = {"single_label", "multi_label", "regression"};
    Classifier *classifier = &model->classifier;
    classifier->problem = (Problem)read_number(reader, SINGLE_LABEL, REGRESSION);
    model->info.problem = problems[classifier->problem];
    classifier->reads_pairs = read_number(reader, 0, !model->pooling.is_used);
    classifier->second_is_negative = read_flag(reader);
    size_t logits = model->pooling.is_used ? load_fitted(model, reader) : model->encoder.width;
    require(reader, logits == model->info.label_count);
    Bytes held_out = read_blob(reader, sizeof(double));
    classifier->held_out = (const double *)held_out.at;
    classifier->held_out_count = held_out.size / sizeof(double);
    classifier->known_tokens = read_blob(reader, 1);
    classifier->token_weight = read_real(reader);
    model->info.example_tokens = read_number(reader, 0, held_out.size ? INT32_MAX : 0);
}

static void load_embedder(Model *model, Reader *reader) {
    Embedder *embedder = &model->embedder;
    embedder->roles[0].name = "query", embedder->roles[1].name = "document";
    for (size_t at = 0; at < COUNT(embedder->roles); at++) {
        embedder->roles[at].text = read_string(reader);
        embedder->roles[at].limit = read_number(reader, 1, model->info.max_length);
    }
    embedder->named_count = read_count(reader);
    embedder->named = NEW(&model->pool, Prompt, embedder->named_count);
    for (size_t at = 0; embedder->named && at < embedder->named_count; at++) {
        embedder->named[at].name = read_string(reader);
        embedder->named[at].text = read_string(reader);
    }
}

static bool precedes_type(const void *first, const void *second) {
    return precedes_text(((const EntityType *)first)->text, ((const EntityType *)second)->text);
}

// Sort the types, join those of one name, and number them.
static void number_types(Tagger *tagger, Call *call, size_t count) {
    sort(call, tagger->types, count, sizeof(EntityType), precedes_type);
    for (size_t at = 0; at < count; at++) {
        EntityType type = tagger->types[at];
        if (!at || !equal(type.text, tagger->types[tagger->type_count - 1].text)) {
            type.kind = kind_of(type.text);
            set_value(&tagger->by_name, type.text, tagger->type_count);
            tagger->types[tagger->type_count++] = type;
        }
        tagger->types[tagger->type_count - 1].is_own |= type.is_own;
        tagger->types[tagger->type_count - 1].is_identifier |= type.is_identifier;
    }
}

static void load_tagger(Model *model, Reader *reader) {
    static const char *const identifier_names[] = IDENTIFIER_NAMES;
    Tagger *tagger = &model->tagger;
    Pool *pool = &model->pool;
    size_t labels = model->info.label_count, count = 0;
    tagger->unit = (Unit)read_number(reader, SENTENCE, WINDOW);
    tagger->recases = read_flag(reader);
    tagger->by_name.pool = pool;
    tagger->tags = NEW(pool, Tag, labels);
    tagger->types = NEW(pool, EntityType, labels + ID_TYPES + 1);
    Text *names = NEW(pool, Text, labels + ID_TYPES);
    if (!names || !require(reader, labels == model->encoder.width)) return;
    for (size_t at = 0; at < labels + ID_TYPES; at++) {
        bool is_label = at < labels;
        if (is_label) tagger->tags[at].prefix = (char)read_number(reader, 'B', 'S');
        const char *name = is_label ? read_string(reader) : identifier_names[at - labels];
        names[at] = from_string(pool, name);
        if (is_label && tagger->tags[at].prefix == 'O') continue;
        tagger->types[count++] = (EntityType){name, names[at], NO_KIND, is_label, !is_label};
    }
    tagger->tags_every_word = count == labels + ID_TYPES;
    tagger->types[count++] = (EntityType){.name = "", .text = TEXT(LITERAL_TYPE)};
    number_types(tagger, pool->call, count);
    for (size_t at = 0; at < labels; at++) {
        bool is_entity = tagger->tags[at].prefix != 'O';
        tagger->tags[at].type =
            is_entity ? look_up(&tagger->by_name, names[at]) : tagger->type_count;
    }
    for (size_t at = 0; at < ID_TYPES; at++) {
        tagger->identifiers[at] = look_up(&tagger->by_name, names[labels + at]);
    }
    tagger->literal = look_up(&tagger->by_name, TEXT(LITERAL_TYPE));
}

void load_head(Model *model, Reader *reader) {
    const Tokenizer *tokenizer = &model->tokenizer;
    size_t specials = greater(tokenizer->single.special_count, tokenizer->pair.special_count);
    model->info.max_length = read_number(reader, specials + 2, INT32_MAX);
    model->info.label_count = read_count(reader);
    const char **labels = NEW(&model->pool, const char *, model->info.label_count);
    for (size_t at = 0; labels && at < model->info.label_count; at++) {
        labels[at] = read_string(reader);
    }
    model->info.labels = labels;
    model->prompt = from_string(&model->pool, read_string(reader));
    bool pools = model->pooling.is_used = read_flag(reader);
    require(reader, model->encoder.per_text == (model->task == CLASSIFICATION && !pools));
    require(reader, model->task == CLASSIFICATION || pools == (model->task == EMBEDDING));
    if (pools) load_pooling(model, reader);
    if (model->task == CLASSIFICATION) load_classifier(model, reader);
    if (model->task == TAGGING) load_tagger(model, reader);
    if (model->task == EMBEDDING) load_embedder(model, reader);
}
