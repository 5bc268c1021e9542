#include "arrays.h"

#include <string.h>

static const struct {
    const char *name, *formats;
    Size bytes;
} TYPES[] = {[FLOAT16] = {"float16", "e", 2},
             [FLOAT32] = {"float32", "f", 4},
             [FLOAT64] = {"float64", "d", 8},
             [INT32] = {"int32", "il", 4},
             [INT64] = {"int64", "lq", 8}};

#define FAIL(arrays, exception, ...) (PyErr_Format(exception, __VA_ARGS__), (arrays)->has_failed = true, NULL)

static bool is_aligned(const Py_buffer *view) {
    uintptr_t offsets = (uintptr_t)view->buf;
    for (int axis = 0; axis < view->ndim; axis++) offsets |= (uintptr_t)view->strides[axis];
    return offsets % view->itemsize == 0;
}

static Py_buffer *take_view(Arrays *arrays, PyObject *object, const char *name, Type type, Access access) {
    if (arrays->has_failed) return NULL;
    if (arrays->count == MOST_ARRAYS) return FAIL(arrays, PyExc_ValueError, "There are too many arrays.");
    Py_buffer *view = &arrays->views[arrays->count];
    if (PyObject_GetBuffer(object, view, PyBUF_RECORDS_RO) < 0)
        return FAIL(arrays, PyExc_TypeError, "%s must be an array.", name);
    arrays->count++;

    const char *format = view->format ? view->format : "B";
    if (view->itemsize != TYPES[type].bytes || strlen(format) != 1 || !strchr(TYPES[type].formats, format[0]))
        return FAIL(arrays, PyExc_TypeError, "%s must be aligned %s, but has the format '%s'.", name, TYPES[type].name,
                    format);
    if (view->ndim > 0 && !view->strides) return FAIL(arrays, PyExc_TypeError, "%s must tell its strides.", name);
    if (!is_aligned(view)) return FAIL(arrays, PyExc_ValueError, "%s must be aligned.", name);
    if (access == WRITE && view->readonly) return FAIL(arrays, PyExc_ValueError, "%s must be writable.", name);
    return view;
}

static Py_buffer *check_shape(Arrays *arrays, Py_buffer *view, const char *name, Size **shape) {
    if (!view) return NULL;
    int axes = 0;
    while (shape[axes]) axes++;
    if (view->ndim != axes)
        return FAIL(arrays, PyExc_ValueError, "%s must have %d axes, but has %d.", name, axes, view->ndim);
    for (int axis = 0; axis < axes; axis++) {
        if (*shape[axis] == UNKNOWN) *shape[axis] = view->shape[axis];
        if (*shape[axis] != view->shape[axis])
            return FAIL(arrays, PyExc_ValueError, "Axis %d of %s must have size %zd, but has %zd.", axis, name,
                        *shape[axis], view->shape[axis]);
    }
    return view;
}

static void *contiguous_data(Arrays *arrays, Py_buffer *view, const char *name) {
    if (!view) return NULL;
    if (!PyBuffer_IsContiguous(view, 'C')) return FAIL(arrays, PyExc_ValueError, "%s must be contiguous.", name);
    return view->buf;
}

static Matrix matrix_of(const Py_buffer *view) {
    if (!view) return (Matrix){0};
    Size column_stride = view->shape[1] > 1 ? view->strides[1] / view->itemsize : 1;
    return (Matrix){view->buf, view->strides[0] / view->itemsize, column_stride, NULL};
}

void *take_array(Arrays *arrays, PyObject *object, const char *name, Type type, Access access, Size **shape) {
    return contiguous_data(arrays, check_shape(arrays, take_view(arrays, object, name, type, access), name, shape),
                           name);
}

Matrix take_strided(Arrays *arrays, PyObject *object, const char *name, Size *rows, Size *columns) {
    return matrix_of(check_shape(arrays, take_view(arrays, object, name, FLOAT32, READ), name, SHAPE(rows, columns)));
}

/* Contiguous rows, which may lie apart. */
Matrix take_rows(Arrays *arrays, PyObject *object, const char *name, Access access, Size *rows, Size *columns) {
    Py_buffer *view = check_shape(arrays, take_view(arrays, object, name, FLOAT32, access), name, SHAPE(rows, columns));
    Matrix matrix = matrix_of(view);
    if (view && view->len && matrix.column_stride != 1)
        (void)FAIL(arrays, PyExc_ValueError, "The rows of %s must be contiguous.", name);
    return matrix;
}

static bool holds_panels_of(PyObject *object, Type type) {
    Py_buffer view;
    if (PyObject_GetBuffer(object, &view, PyBUF_RECORDS_RO) < 0) return PyErr_Clear(), false;
    bool holds = view.ndim == 3 && view.format && strchr(TYPES[type].formats, view.format[0]);
    PyBuffer_Release(&view);
    return holds;
}

/* A weight is a matrix; panels of float32, of float16, or of bfloat16 in int32 lanes; or a tuple of int8's panels and
 * their scales. */
Weight take_weight(Arrays *arrays, PyObject *object, const char *name, Machine machine, Size outputs, Size inputs) {
    const InstructionSet *set = machine.set;
    Weight weight = {.outputs = outputs, .inputs = inputs};
    if (arrays->has_failed) return weight;
    Size width = set->panel_width, panels = divide_up(outputs, width);

    if (PyTuple_Check(object) && PyTuple_Size(object) == 2) {
        Size lanes = divide_up(inputs, set->integers_per_lane);
        weight.panels =
            take_array(arrays, PyTuple_GetItem(object, 0), name, INT32, READ, SHAPE(&panels, &lanes, &width));
        weight.scales = take_array(arrays, PyTuple_GetItem(object, 1), "scales", FLOAT32, READ, SHAPE(&panels, &width));
        return weight;
    }
    if (holds_panels_of(object, INT32)) {
        Size lanes = divide_up(inputs, 2);
        require(arrays, machine.uses_bfloat16, "Panels of bfloat16 need a machine that uses it.");
        weight.panels = take_array(arrays, object, name, INT32, READ, SHAPE(&panels, &lanes, &width));
        weight.is_bfloat16 = true;
        return weight;
    }
    weight.is_float16 = set->widen && holds_panels_of(object, FLOAT16);
    Py_buffer *view = take_view(arrays, object, name, weight.is_float16 ? FLOAT16 : FLOAT32, READ);
    if (view && view->ndim == 3)
        weight.panels = contiguous_data(arrays, check_shape(arrays, view, name, SHAPE(&panels, &inputs, &width)), name);
    else
        weight.plain = matrix_of(check_shape(arrays, view, name, SHAPE(&outputs, &inputs)));
    return weight;
}

void require(Arrays *arrays, bool condition, const char *message) {
    if (!arrays->has_failed && !condition) (void)FAIL(arrays, PyExc_ValueError, "%s", message);
}

void require_within(Arrays *arrays, const int64_t *values, Size count, Size least, Size most, const char *name) {
    for (Size i = 0; i < count && !arrays->has_failed; i++)
        if (values[i] < least || values[i] > most)
            (void)FAIL(arrays, PyExc_ValueError, "%s must be from %zd to %zd, but has %lld.", name, least, most,
                       (long long)values[i]);
}

void release_arrays(Arrays *arrays) {
    while (arrays->count > 0) PyBuffer_Release(&arrays->views[--arrays->count]);
}
