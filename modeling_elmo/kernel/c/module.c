/* The functions that Python calls; _compiled.pyi describes them. Each checks all its arguments, and then runs without
 * the GIL.
 */
#include "arrays.h"

#include <string.h>

extern const InstructionSet for_avx512_vnni, for_avx512, for_avx_vnni, for_avx2, for_neon_dot, for_plain;

/* The fastest first. */
static const InstructionSet *const SETS[] = {
#if defined(__x86_64__)
    &for_avx512_vnni, &for_avx512,
#ifdef BUILDS_AVX_VNNI
    &for_avx_vnni,
#endif
    &for_avx2,
#elif defined(BUILDS_NEON_DOT)
    &for_neon_dot,
#endif
    &for_plain,
};
enum { SET_COUNT = sizeof(SETS) / sizeof(*SETS) };

static bool is_supported[SET_COUNT], has_bfloat16[SET_COUNT]; /* asked once, since in a virtual machine that is slow */

static PyObject *instruction_sets(PyObject *module, PyObject *unused) {
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < SET_COUNT; i++) {
        if (!is_supported[i]) continue;
        const InstructionSet *set = SETS[i];
        PyObject *item =
            Py_BuildValue("sniiiNN", set->name, set->panel_width, set->integers_per_lane, set->weight_zero,
                          set->largest_weight, PyBool_FromLong(set->widen != NULL), PyBool_FromLong(has_bfloat16[i]));
        if (!item || PyList_Append(list, item) < 0) Py_CLEAR(list);
        Py_XDECREF(item);
    }
    return list;
}

/* For PyArg_ParseTuple's "O&": a tuple of an instruction set's name, a number of threads, and whether to use bfloat16
 * if the set has it. */
static int to_machine(PyObject *object, void *result) {
    Machine *machine = result;
    const char *name;
    int wants_bfloat16;
    if (!PyArg_Parse(object, "(sip)", &name, &machine->threads, &wants_bfloat16)) return false;
    for (int i = 0; i < SET_COUNT && machine->threads > 0; i++)
        if (is_supported[i] && strcmp(SETS[i]->name, name) == 0) {
            machine->set = SETS[i];
            machine->uses_bfloat16 = wants_bfloat16 && has_bfloat16[i];
            return true;
        }
    PyErr_Format(PyExc_ValueError, "This processor cannot run '%s' on %d threads.", name, machine->threads);
    return false;
}

/* Unless an array was at fault, make the call, which tells whether memory sufficed. Then return to Python. */
#define RUN_AND_RETURN(arrays, call)                    \
    do {                                                \
        bool has_run = false;                           \
        if (!(arrays).has_failed) {                     \
            PyThreadState *state = PyEval_SaveThread(); \
            has_run = call;                             \
            PyEval_RestoreThread(state);                \
            if (!has_run) PyErr_NoMemory();             \
        }                                               \
        release_arrays(&(arrays));                      \
        return has_run ? Py_NewRef(Py_None) : NULL;     \
    } while (0)

/* ---- Multiplication ---- */

static PyObject *call_multiply(PyObject *module, PyObject *arguments) {
    Machine machine;
    PyObject *inputs, *weight, *bias, *outputs;
    if (!PyArg_ParseTuple(arguments, "O&OOOO", to_machine, &machine, &inputs, &weight, &bias, &outputs)) return NULL;

    Arrays arrays = {0};
    Size rows = UNKNOWN, input_size = UNKNOWN, output_size = UNKNOWN;
    Matrix x = take_strided(&arrays, inputs, "inputs", &rows, &input_size);
    float *y = take_array(&arrays, outputs, "outputs", FLOAT32, WRITE, SHAPE(&rows, &output_size));
    Weight w = take_weight(&arrays, weight, "weight", machine, output_size, input_size);
    float *b = bias == Py_None ? NULL : take_array(&arrays, bias, "bias", FLOAT32, READ, SHAPE(&output_size));
    require(&arrays, !w.scales || x.column_stride == 1, "In int8, each row of the inputs must be contiguous.");
    RUN_AND_RETURN(arrays, run_multiplication(machine, rows, x, &w, b, y));
}

/* ---- LSTMs ---- */

/* The array of this name in a direction's dictionary, or else None. */
static PyObject *field(PyObject *fields, const char *name) {
    PyObject *value = PyDict_GetItemString(fields, name);
    return value ? value : Py_None;
}

#define TAKE(name, access, ...) take_array(arrays, field(fields, name), name, FLOAT32, access, SHAPE(__VA_ARGS__))

static const int64_t *take_index(Arrays *arrays, PyObject *fields, const char *name, Size count, Size rows) {
    const int64_t *index = take_array(arrays, field(fields, name), name, INT64, READ, SHAPE(&count));
    require_within(arrays, index, count, 0, rows - 1, name);
    return index;
}

/* One row for all the inputs; or with a "bias_index", any number. */
static Matrix take_bias(Arrays *arrays, PyObject *fields, Size input_rows, Size gate_size) {
    if (field(fields, "bias_index") == Py_None) return rows_of(TAKE("bias", READ, &gate_size), 0);
    Size rows = UNKNOWN;
    Matrix biases = take_rows(arrays, field(fields, "bias"), "bias", READ, &rows, &gate_size);
    return picked(biases, take_index(arrays, fields, "bias_index", input_rows, rows));
}

static Direction take_direction(Arrays *arrays, PyObject *fields, Machine machine, Layer *layer, bool is_backward) {
    Direction d = {.input_rows = UNKNOWN};
    Size *D = &layer->input_size, *H = &layer->cell_size, *P = &layer->output_size, *N = &layer->slots, B = UNKNOWN;
    Access of_results = is_backward ? READ : WRITE;

    d.inputs = take_rows(arrays, field(fields, "inputs"), "inputs", READ, &d.input_rows, D);
    d.hidden = TAKE("hidden", of_results, &B, P);
    d.cell = TAKE("cell", of_results, &B, H);
    d.outputs = take_rows(arrays, field(fields, "outputs"), "outputs", of_results, N, P);
    require(arrays, *H > 0 && *H <= INT32_MAX && *D <= INT32_MAX && *P <= INT32_MAX,
            "An LSTM cannot have these sizes.");
    if (arrays->has_failed) return d;
    require(arrays, layer->steps == 0 || B >= layer->batch_sizes[0], "The state has too few rows for the first step.");

    Size gate_size = 4 * *H;
    d.w = take_weight(arrays, field(fields, "w"), "w", machine, gate_size, *D);
    d.u = take_weight(arrays, field(fields, "u"), "u", machine, gate_size, *P);
    if (layer->has_projection) d.v = take_weight(arrays, field(fields, "v"), "v", machine, *P, *H);
    require(arrays, layer->has_projection || (*P == *H && field(fields, "v") == Py_None),
            "Every direction needs a projection, unless none has one and the hidden state is as wide as the cell.");

    bool has_tape = is_backward || field(fields, "gates") != Py_None;
    if (has_tape) {
        d.gates = TAKE("gates", of_results, N, &gate_size);
        d.cells = TAKE("cells", of_results, N, H);
    }
    if (field(fields, "index") != Py_None) {
        require(arrays, !has_tape, "With a tape, the inputs must be in slot order.");
        d.index = take_index(arrays, fields, "index", *N, d.input_rows);
    } else {
        require(arrays, d.input_rows == *N, "Without an index, the inputs need a row for each slot.");
    }
    if (field(fields, "output_index") != Py_None) d.outputs.index = take_index(arrays, fields, "output_index", *N, *N);
    require(arrays, !has_tape || (!d.outputs.index && (*N < 2 || d.outputs.row_stride == *P)),
            "With a tape, the outputs must be contiguous and in slot order.");
    if (!is_backward) {
        d.bias = take_bias(arrays, fields, d.input_rows, gate_size);
        return d;
    }

    Size read_size = *D + *P + 1;
    require(arrays, !d.w.panels && !d.u.panels && !d.v.panels, "The backward pass needs plain weights.");
    d.d_outputs = TAKE("d_outputs", READ, N, P);
    d.d_hidden = TAKE("d_hidden", WRITE, &B, P);
    d.d_cell = TAKE("d_cell", WRITE, &B, H);
    d.d_inputs = TAKE("d_inputs", WRITE, N, D);
    d.d_wub = TAKE("d_wub", WRITE, &read_size, &gate_size);
    if (layer->has_projection) d.d_v = TAKE("d_v", WRITE, P, H);
    return d;
}

static PyObject *call_layer(PyObject *arguments, bool is_backward) {
    Machine machine;
    PyObject *batch_sizes, *directions;
    Layer layer = {.input_size = UNKNOWN, .cell_size = UNKNOWN, .output_size = UNKNOWN, .steps = UNKNOWN};
    if (!PyArg_ParseTuple(arguments, "O&OffO!", to_machine, &machine, &batch_sizes, &layer.cell_clip,
                          &layer.projection_clip, &PyTuple_Type, &directions))
        return NULL;

    Arrays arrays = {0};
    layer.batch_sizes = take_array(&arrays, batch_sizes, "batch_sizes", INT64, READ, SHAPE(&layer.steps));
    for (Size step = 0; step < layer.steps && !arrays.has_failed; step++) {
        Size most = step == 0 ? INT32_MAX : layer.batch_sizes[step - 1];
        require_within(&arrays, layer.batch_sizes + step, 1, 1, most, "batch_sizes, which never rise,");
        layer.slots += layer.batch_sizes[step];
    }
    Size count = PyTuple_Size(directions);
    require(&arrays, count >= 1 && count <= MOST_DIRECTIONS, "A layer has one or two directions.");
    for (int i = 0; i < count && !arrays.has_failed; i++) {
        PyObject *fields = PyTuple_GetItem(directions, i);
        require(&arrays, PyDict_Check(fields), "Each direction must be a dictionary of arrays.");
        if (arrays.has_failed) break;
        if (i == 0) layer.has_projection = field(fields, "v") != Py_None;
        layer.directions[layer.direction_count++] = take_direction(&arrays, fields, machine, &layer, is_backward);
    }
    if (!layer.has_projection) layer.projection_clip = __builtin_inff();
    RUN_AND_RETURN(arrays, (is_backward ? run_layer_backward : run_layer)(machine, &layer));
}

static PyObject *call_lstm(PyObject *module, PyObject *arguments) { return call_layer(arguments, false); }
static PyObject *call_lstm_backward(PyObject *module, PyObject *arguments) { return call_layer(arguments, true); }

/* ---- The character CNN ---- */

static bool windows_fit(const Convolution *c) {
    const int32_t *winners = c->winners;
    bool all_fit = true;
    for (Size word = 0; word < c->words; word++)
        for (Size group = 0; group < c->group_count; group++) {
            uint32_t last_window = c->word_width - c->groups[2 * group];
            Size count = c->groups[2 * group + 1];
            uint32_t latest = 0; /* unsigned, so that a negative one is too late as well */
            for (Size i = 0; i < count; i++) latest = (uint32_t)winners[i] > latest ? (uint32_t)winners[i] : latest;
            all_fit &= latest <= last_window;
            winners += count;
        }
    return all_fit;
}

static PyObject *call_convolution(PyObject *arguments, bool is_backward) {
    Machine machine;
    PyObject *groups, *characters, *table, *responses, *winners;
    if (!PyArg_ParseTuple(arguments, "O&OOOOO", to_machine, &machine, &groups, &characters, &table, &responses,
                          &winners))
        return NULL;

    Arrays arrays = {0};
    Convolution c = {.words = UNKNOWN, .word_width = UNKNOWN, .group_count = UNKNOWN};
    Size two = 2, table_rows = UNKNOWN;
    c.characters = take_array(&arrays, characters, "characters", INT64, READ, SHAPE(&c.words, &c.word_width));
    c.groups = take_array(&arrays, groups, "groups", INT64, READ, SHAPE(&c.group_count, &two));
    for (Size group = 0; group < c.group_count && !arrays.has_failed; group++) {
        const int64_t *width = c.groups + 2 * group, *count = width + 1;
        require_within(&arrays, width, 1, 1, smaller(c.word_width, INT16_MAX), "A filter's width");
        require_within(&arrays, count, 1, 0, INT32_MAX, "A count of filters");
        c.filters += *count;
        c.table_width += *width * *count;
    }
    Access of_table = is_backward ? WRITE : READ, of_results = is_backward ? READ : WRITE;
    c.table = take_array(&arrays, table, "table", FLOAT32, of_table, SHAPE(&table_rows, &c.table_width));
    c.responses = take_array(&arrays, responses, "responses", FLOAT32, of_results, SHAPE(&c.words, &c.filters));
    if (is_backward || winners != Py_None)
        c.winners = take_array(&arrays, winners, "winners", INT32, of_results, SHAPE(&c.words, &c.filters));
    require_within(&arrays, c.characters, c.words * c.word_width, 0, table_rows - 1, "characters");
    require(&arrays, c.word_width <= INT32_MAX, "The words are too wide.");
    if (is_backward && !arrays.has_failed) require(&arrays, windows_fit(&c), "winners has a window outside its word.");
    RUN_AND_RETURN(arrays, (is_backward ? run_convolution_backward : run_convolution)(machine, &c));
}

static PyObject *call_convolve(PyObject *module, PyObject *arguments) { return call_convolution(arguments, false); }
static PyObject *call_convolve_backward(PyObject *module, PyObject *arguments) {
    return call_convolution(arguments, true);
}

/* ---- The CRF ---- */

static PyObject *call_max_marginals(PyObject *module, PyObject *arguments) {
    Machine machine;
    PyObject *scores, *lengths, *moves, *marginals;
    Lattice lattice = {.sentences = UNKNOWN, .positions = UNKNOWN, .tags = UNKNOWN};
    if (!PyArg_ParseTuple(arguments, "O&OOOfO", to_machine, &machine, &scores, &lengths, &moves, &lattice.margin,
                          &marginals))
        return NULL;

    Arrays arrays = {0};
    Size **shape = SHAPE(&lattice.sentences, &lattice.positions, &lattice.tags);
    lattice.scores = take_array(&arrays, scores, "scores", FLOAT32, READ, shape);
    lattice.marginals = take_array(&arrays, marginals, "marginals", FLOAT32, WRITE, shape);
    Size with_edge = lattice.tags + 1;
    lattice.moves = take_array(&arrays, moves, "moves", FLOAT32, READ, SHAPE(&with_edge, &with_edge));
    lattice.lengths = take_array(&arrays, lengths, "lengths", INT64, READ, SHAPE(&lattice.sentences));
    require_within(&arrays, lattice.lengths, lattice.sentences, 0, lattice.positions, "lengths");
    RUN_AND_RETURN(arrays, run_max_marginals(machine, &lattice));
}

static bool sum_sentences(Size count, const int64_t *lengths, Size tags, double *weights, const double *moves,
                          double *before, double *after) {
    for (Size sentence = 0, start = 0; sentence < count; start += lengths[sentence++])
        forward_backward(lengths[sentence], tags, weights + start * tags, moves, before + start * (tags + 1),
                         after + start * (tags + 1));
    return true;
}

static PyObject *call_forward_backward(PyObject *module, PyObject *arguments) {
    PyObject *weights, *lengths, *moves, *before, *after;
    if (!PyArg_ParseTuple(arguments, "OOOOO", &weights, &lengths, &moves, &before, &after)) return NULL;

    Arrays arrays = {0};
    Size words = UNKNOWN, tags = UNKNOWN, sentences = UNKNOWN;
    double *w = take_array(&arrays, weights, "weights", FLOAT64, WRITE, SHAPE(&words, &tags));
    Size with_edge = tags + 1, left = words;
    double *m = take_array(&arrays, moves, "moves", FLOAT64, READ, SHAPE(&with_edge, &with_edge));
    double *b = take_array(&arrays, before, "before", FLOAT64, WRITE, SHAPE(&words, &with_edge));
    double *a = take_array(&arrays, after, "after", FLOAT64, WRITE, SHAPE(&words, &with_edge));
    int64_t *n = take_array(&arrays, lengths, "lengths", INT64, READ, SHAPE(&sentences));
    for (Size i = 0; i < sentences && !arrays.has_failed; i++) {
        require_within(&arrays, n + i, 1, 1, left, "lengths");
        left -= arrays.has_failed ? 0 : n[i];
    }
    int64_t covered = words - left;
    require_within(&arrays, &covered, 1, words, words, "the sum of lengths");
    RUN_AND_RETURN(arrays, sum_sentences(sentences, n, tags, w, m, b, a));
}

/* ---- The module ---- */

static PyMethodDef METHODS[] = {
    {"instruction_sets", instruction_sets, METH_NOARGS, NULL},
    {"forward_backward", call_forward_backward, METH_VARARGS, NULL},
    {"multiply", call_multiply, METH_VARARGS, NULL},
    {"lstm", call_lstm, METH_VARARGS, NULL},
    {"lstm_backward", call_lstm_backward, METH_VARARGS, NULL},
    {"convolve", call_convolve, METH_VARARGS, NULL},
    {"convolve_backward", call_convolve_backward, METH_VARARGS, NULL},
    {"max_marginals", call_max_marginals, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef MODULE = {.m_base = PyModuleDef_HEAD_INIT, .m_name = "_compiled", .m_methods = METHODS};

PyMODINIT_FUNC PyInit__compiled(void) {
    for (int i = 0; i < SET_COUNT; i++) {
        is_supported[i] = SETS[i]->is_supported();
        has_bfloat16[i] = SETS[i]->has_bfloat16 && SETS[i]->has_bfloat16();
    }
    return PyModuleDef_Init(&MODULE);
}
