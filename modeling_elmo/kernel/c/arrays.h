/* Python's arrays, taken through the buffer protocol and checked before any of their memory is used. */
#pragma once

#include <Python.h>

#include "kernel.h"

enum { MOST_ARRAYS = 40 }; /* in one call: the backward pass takes 15 for each direction */

/* The arrays of one call. After the first fault, which sets Python's exception, nothing more is taken. */
typedef struct {
    Py_buffer views[MOST_ARRAYS];
    int count;
    bool has_failed;
} Arrays;

typedef enum { FLOAT16, FLOAT32, FLOAT64, INT32, INT64 } Type;
typedef enum { READ, WRITE } Access;

/* A shape is a list of pointers to sizes. One that is still UNKNOWN is set from the array, and any other is checked. */
enum { UNKNOWN = -1 };
#define SHAPE(...) ((Size *[]){__VA_ARGS__, NULL})

void *take_array(Arrays *, PyObject *, const char *name, Type, Access, Size **shape);
Matrix take_strided(Arrays *, PyObject *, const char *name, Size *rows, Size *columns);
Matrix take_rows(Arrays *, PyObject *, const char *name, Access, Size *rows, Size *columns);
Weight take_weight(Arrays *, PyObject *, const char *name, Machine, Size outputs, Size inputs);
void require(Arrays *, bool condition, const char *message);
void require_within(Arrays *, const int64_t *values, Size count, Size least, Size most, const char *name);
void release_arrays(Arrays *);
