// Read a program into steps, and check each register, size and offset before it is used.
#include "loader.h"
#include "maths.h"

enum { MOST_WINDOW = 1 << 16 };

static bool require(Loader *loader, bool holds) { return check(loader, holds, MALFORMED); }

static uint64_t word(Loader *loader) {
    return require(loader, loader->next < loader->end) ? *loader->next++ : 0;
}

// It lies in that range even after a failure.
OUT_OF_LINE static size_t number(Loader *loader, size_t least, size_t most) {
    uint64_t value = word(loader);
    return require(loader, least <= value && value <= most) ? (size_t)value : least;
}

static double real_number(Loader *loader) {
    double value = (Double){.bits = word(loader)}.value;
    return require(loader, value >= 0 && value <= __FLT_MAX__) ? value : 0;
}

// A tensor that lies within `room` bytes, with `spare` ones after it.
static Tensor tensor_within(Loader *loader, size_t room, size_t spare) {
    size_t kind = number(loader, FLOAT32, INT6);
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): `number` keeps to its range
    Tensor tensor = kind < INT3 ? (Tensor){.kind = (Kind)kind}
                                : (Tensor){.kind = INT8, .bits = 3 + kind - INT3};
    tensor.offset = number(loader, 0, room);
    tensor.rows = number(loader, 0, UINT32_MAX);
    tensor.columns = number(loader, tensor.rows > 0, 2 * MOST_TOKENS + 1);
    uint64_t bytes = tensor.rows ? (uint64_t)tensor.rows * stored_row_bytes(tensor) + spare : 0;
    bool fits = require(loader, tensor.offset % 4 == 0 && bytes <= room - tensor.offset);
    return fits && tensor.rows ? tensor : (Tensor){0};
}

static Tensor tensor(Loader *loader) {
    Tensor found = tensor_within(loader, loader->weights_bytes, 0);
    if (found.rows) loader->culprit = found.offset;
    return found;
}

// It may be absent.
OUT_OF_LINE static Tensor vector(Loader *loader, size_t size) {
    Tensor found = tensor(loader);
    require(loader,
            !found.rows || (found.kind == FLOAT32 && found.rows == size && found.columns == 1));
    return found;
}

// Null if it is absent. It has `*rows` rows, or if that is 0, sets it.
static const void *constant(Loader *loader, Kind kind, size_t *rows, size_t columns) {
    Tensor found = tensor_within(loader, loader->constants_bytes, LINE);
    if (!found.rows) return NULL;
    if (!*rows) *rows = found.rows;
    if (!require(loader, found.kind == kind && found.rows == *rows && found.columns == columns)) {
        return NULL;
    }
    const void *values = loader->constants + found.offset;
    if (kind == FLOAT32) check_finite(loader, values, found.rows * columns);
    return values;
}

// Null for register 0. Only a MATMUL's source is quantized.
static Register *earlier(Loader *loader, bool quantized) {
    size_t at = number(loader, 0, loader->engine->count);
    if (!at) return NULL;
    Register *found = &loader->registers[at - 1];
    return require(loader, (found->step->operation == QUANTIZE) == quantized) ? found : NULL;
}

// A step gives rows like its source's, unless it says otherwise.
static bool load_source(Loader *loader, Register *result) {
    Step *step = result->step;
    result->source = earlier(loader, step->operation == MATMUL);
    if (!require(loader, result->source)) return false;
    step->inputs = step->outputs = result->source->step->outputs;
    step->per_text = result->source->step->per_text;
    return require(loader, !(step->per_text && reads_other_rows(step)));
}

static bool addend_fits(const Register *result) {
    if (!result->addend) return true;
    const Step *step = result->step, *addend = result->addend->step;
    return addend->outputs == step->outputs && addend->per_text == step->per_text;
}

static void load_lookup(Loader *loader, Register *result) {
    Step *step = result->step;
    result->addend = earlier(loader, false);
    step->count = number(loader, WORD_IDS, TYPE_IDS);
    Tensor table = tensor(loader), scale = vector(loader, table.rows);
    step->kind = table.kind;
    step->bits = table.bits;
    step->outputs = table.columns;
    require(loader, table.rows && table.columns <= MOST_WIDTH && addend_fits(result));
    require(loader, scale.rows ? table.kind == INT8 : table.kind <= FLOAT16);
    size_t *rows = &loader->engine->table_rows[step->count];
    *rows = lesser(*rows, table.rows);
    step->weights = load_table(loader, table);
    if (scale.rows) step->scale = load_vector(loader, scale, table.rows, 1);
}

static void load_norm(Loader *loader, Step *step) {
    step->epsilon = (float)real_number(loader);
    step->scale = load_vector(loader, vector(loader, step->inputs), step->inputs, 1);
    step->bias = load_vector(loader, vector(loader, step->inputs), step->inputs, 0);
}

// SmoothQuant's (x + shift) * scale becomes x * scale + bias.
static void load_quantize(Loader *loader, Step *step) {
    step->kind = (Kind)number(loader, FLOAT32, INT8_TWICE);
    require(loader, step->kind != FLOAT16);
    float *scale = load_vector(loader, vector(loader, step->inputs), step->inputs, 1);
    float *bias = load_vector(loader, vector(loader, step->inputs), step->inputs, 0);
    if (!scale || !bias) return;
    for (size_t k = 0; k < step->inputs; k++) bias[k] *= scale[k];
    check_finite(loader, bias, step->inputs);
    step->scale = scale;
    step->bias = bias;
}

static bool same_tensor(Tensor a, Tensor b) {
    return a.kind == b.kind && a.bits == b.bits && a.offset == b.offset && a.rows == b.rows &&
           a.columns == b.columns;
}

// Layers that share a matrix, as ALBERT's do, share its packed copy.
static const void *packed(Loader *loader, const Register *result) {
    const Matrix *matrix = &result->matrix;
    for (const Register *before = loader->registers; before < result; before++) {
        const Matrix *other = &before->matrix;
        if (same_tensor(other->values, matrix->values) && other->first == matrix->first &&
            other->count == matrix->count && same_tensor(other->scale, matrix->scale) &&
            same_tensor(other->bias, matrix->bias) && other->kind == matrix->kind) {
            return before->step->weights;
        }
    }
    return pack_matrix(loader, matrix, allocate(loader, packed_bytes(loader, matrix)));
}

static bool can_pack(Kind stored, Kind packed) {
    return packed == INT16 ? stored == FLOAT16 || stored == INT8 : stored == packed;
}

// The matrix that multiplies the rows of a QUANTIZE.
static bool load_matrix(Loader *loader, const Step *quantize, Matrix *matrix) {
    matrix->first = number(loader, 0, MOST_WIDTH);
    matrix->count = number(loader, 1, MOST_WIDTH);
    Tensor values = matrix->values = tensor(loader);
    matrix->kind = quantize->kind == INT8_TWICE ? INT8 : quantize->kind;
    require(loader, can_pack(values.kind, matrix->kind) && values.rows == quantize->outputs);
    require(loader, matrix->first + matrix->count <= values.columns);
    matrix->scale = vector(loader, values.columns);
    matrix->bias = vector(loader, values.columns);
    if (loader->status == DONE) loader->culprit = values.offset;
    return check(loader, values.rows <= MOST_INPUTS, TOO_WIDE);
}

static void load_matmul(Loader *loader, Register *result) {
    Step *step = result->step;
    step->kind = result->source->step->kind;
    step->activation = (Activation)number(loader, IDENTITY, TANH);
    result->addend = earlier(loader, false);
    step->gates = number(loader, 0, result->addend != NULL);
    if (!load_matrix(loader, result->source->step, &result->matrix)) return;
    step->outputs = result->matrix.count;
    if (require(loader, addend_fits(result))) step->weights = packed(loader, result);
}

// A QUANTIZE of rows of that width and its matrix, both within another step.
static bool load_inner_matmul(Loader *loader, size_t width, Step *quantize, Matrix *matrix) {
    *quantize = (Step){.operation = QUANTIZE, .inputs = width, .outputs = width};
    load_quantize(loader, quantize);
    quantize->out.stride = stride_of(quantize);
    return load_matrix(loader, quantize, matrix);
}

// Null if it is absent.
static const char *load_projection(Loader *loader, const Step *step, Tensor table) {
    if (!number(loader, 0, 1)) return NULL;
    Step quantize;
    Matrix matrix;
    if (!load_inner_matmul(loader, table.columns, &quantize, &matrix) ||
        !require(loader, matrix.count == step->outputs)) {
        return NULL;
    }
    return project_positions(loader, step, table, &quantize, &matrix);
}

// The kernels find the rows that a text reaches from those at the two ends of its range.
static bool falls_within(const int32_t *rows, size_t length, size_t count) {
    for (size_t k = 1; k < length; k++) {
        if (rows[k] > rows[k - 1]) return false;
    }
    return rows[length - 1] >= 0 && (size_t)rows[0] < count;
}

// Null if the step has no relative positions.
static const Positions *load_positions(Loader *loader, const Step *step) {
    Positions *found = allocate(loader, sizeof *found);
    if (!found) return NULL;
    found->reach = loader->engine->longest;
    size_t heads = step->count, distances = 2 * found->reach + 1;
    found->bias = constant(loader, FLOAT32, &heads, distances);
    found->rows = constant(loader, INT32, &distances, 1);
    if (!found->rows) return found->bias ? found : NULL;
    Tensor table = tensor(loader);
    found->count = table.rows;
    require(loader, table.kind == FLOAT32 && table.rows <= MOST_WIDTH && !found->bias);
    require(loader,
            table.columns <= MOST_WIDTH && falls_within(found->rows, distances, table.rows));
    found->keys = load_projection(loader, step, table);
    found->queries = load_projection(loader, step, table);
    return found;
}

// Layers with the same base and size of head share their table.
static const float *rotations_for(Loader *loader, const Register *result, size_t size) {
    for (const Register *before = loader->registers; before < result; before++) {
        const Step *step = before->step;
        if (before->theta == result->theta && step->outputs / step->count == size) {
            return step->rotations;
        }
    }
    return make_rotations(loader, result->theta, size);
}

static void load_attention(Loader *loader, Register *result) {
    Step *step = result->step;
    step->kind = ATTENTION_KIND;
    if (result->source->step->kind == FLOAT32) step->kind = FLOAT32;
    step->count = number(loader, 1, MOST_WIDTH);
    step->per_text = number(loader, 0, 1);
    step->window = number(loader, 0, MOST_WINDOW);
    if (!require(loader, step->inputs % (3 * step->count) == 0)) return;
    step->outputs = step->inputs / 3;
    size_t size = step->outputs / step->count;
    result->theta = real_number(loader);
    if (result->theta > 0 && require(loader, size % 2 == 0)) {
        step->rotations = rotations_for(loader, result, size);
    }
    step->weights = load_positions(loader, step);
    require(loader, !(step->weights && step->window));
}

static void load_folded_attention(Loader *loader, Register *result) {
    Step *step = result->step;
    Folded *folded = allocate(loader, sizeof *folded);
    Register *query = result->addend = earlier(loader, false);
    if (!require(loader, folded && query && query->step->per_text)) return;
    step->per_text = true;
    step->outputs = query->step->outputs;
    step->count = number(loader, 1, MOST_WIDTH);
    step->folded = folded;
    Step *quantize = &folded->quantize;
    Matrix values;
    if (!load_inner_matmul(loader, step->inputs, quantize, &values)) return;
    size_t count = values.count;
    require(loader, values.values.kind == INT8 && values.first >= count);
    if (!require(loader, count == step->outputs && count % step->count == 0)) return;
    folded->values = (Step){
        .operation = MATMUL, .kind = quantize->kind, .inputs = step->inputs, .outputs = count};
    folded->values.weights =
        pack_matrix(loader, &values, allocate(loader, packed_bytes(loader, &values)));
    folded->keys = load_columns(loader, values.values, values.first - count, count);
    const float *scale = load_vector(loader, values.scale, values.values.columns, 1);
    if (scale) folded->key_scale = scale + values.first - count;
}

static void load_step(Loader *loader, Register *result, bool is_last) {
    Step *step = result->step;
    Operation operation = (Operation)number(loader, LOOKUP, FOLDED_ATTENTION);
    step->operation = operation == FOLDED_ATTENTION ? ATTENTION : operation; // to the scheduler
    if (!require(loader, (step->operation == OUTPUT) == is_last)) return;
    if (step->operation != LOOKUP && !load_source(loader, result)) return;
    switch (operation) {
    case LOOKUP: load_lookup(loader, result); break;
    case NORM: load_norm(loader, step); break;
    case QUANTIZE:
        load_quantize(loader, step);
        if (step->kind == INT8_TWICE) step->kind = loader->engine->kernels->precise_kind;
        break;
    case FIRST_TOKEN:
    case MEAN_TOKEN: step->per_text = true; break;
    case NEIGHBOURS:
        step->count = number(loader, 1, MOST_WIDTH);
        require(loader, (uint64_t)step->count * step->inputs <= MOST_WIDTH);
        step->outputs = step->count * step->inputs;
        break;
    case MATMUL: load_matmul(loader, result); break;
    case ATTENTION: load_attention(loader, result); break;
    case FOLDED_ATTENTION: load_folded_attention(loader, result); break;
    case OUTPUT: break;
    }
}

// Gives the number of steps.
static size_t load_header(Loader *loader, const void *program, size_t bytes) {
    Engine *engine = loader->engine;
    loader->next = program;
    loader->end = loader->next + bytes / 8;
    require(loader, word(loader) == PROGRAM_VERSION);
    size_t steps = number(loader, 1, MOST_STEPS), start = number(loader, 0, bytes);
    require(loader, start % 8 == 0);
    loader->end = (const uint64_t *)program + start / 8;
    loader->constants = (const char *)program + start;
    loader->constants_bytes = bytes - start;
    engine->longest = number(loader, 1, MOST_TOKENS);
    engine->first_position = number(loader, 0, 1);
    engine->unplaced_id = (size_t)word(loader);
    for (size_t list = 0; list < INDEX_LISTS; list++) engine->table_rows[list] = SIZE_MAX;
    return steps;
}

static void load_program(Loader *loader, const void *program, size_t bytes) {
    Engine *engine = loader->engine;
    size_t steps = load_header(loader, program, bytes);
    engine->steps = allocate(loader, steps * sizeof(Step));
    loader->registers = allocate(loader, steps * sizeof(Register));
    for (; engine->count < steps && loader->status == DONE; engine->count++) {
        Register *result = &loader->registers[engine->count];
        result->step = &engine->steps[engine->count];
        loader->culprit = SIZE_MAX;
        load_step(loader, result, engine->count + 1 == steps);
    }
    size_t positions = engine->first_position + engine->longest;
    if (require(loader, positions <= engine->table_rows[POSITION_IDS])) {
        place_buffers(engine, loader->registers);
    }
}

Status edgebert_engine_load(const Host *host, const Kernels *kernels, const void *program,
                            size_t program_bytes, size_t weights_bytes, const Engine **engine,
                            size_t *culprit) {
    Loader loader = {.host = host, .culprit = SIZE_MAX, .weights_bytes = weights_bytes};
    require(&loader, (uintptr_t)program % 8 == 0);
    loader.engine = allocate(&loader, sizeof(Engine));
    if (loader.engine) {
        loader.engine->kernels = kernels;
        load_program(&loader, program, program_bytes);
    }
    *engine = loader.status == DONE ? loader.engine : NULL;
    *culprit = loader.culprit;
    return loader.status;
}
