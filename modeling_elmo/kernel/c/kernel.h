/* What the kernel's files share.
 *
 *   module.c, arrays.c   The Python bindings, which check every array and then release the GIL
 *   lstm.c, lstm_backward.c, schedule.c   An LSTM layer's time loop, and its gradient
 *   multiply.c           Matrix multiplication, cut into tiles
 *   convolution.c        The character CNN
 *   crf.c                The CRF's decoding, and its sums over sequences
 *   teams.c              Threads and their memory
 *   routines.h           The innermost loops, written once. Each for_*.c compiles them for an instruction set.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* GCC knows this instruction set from version 11, and Clang from 12. */
#if defined(__x86_64__) && __has_include(<avxvnniintrin.h>)
#define BUILDS_AVX_VNNI
#endif
#if defined(__aarch64__) && (defined(__linux__) || defined(__APPLE__))
#define BUILDS_NEON_DOT
#endif

typedef ptrdiff_t Size;

static inline Size smaller(Size a, Size b) { return a < b ? a : b; }
static inline Size divide_up(Size a, Size b) { return (a + b - 1) / b; }

/* NaN stays NaN, as in torch. */
static inline float clip(float x, float bound) {
    x = -bound > x ? -bound : x;
    return bound < x ? bound : x;
}

enum {
    TILE_ROWS = 6,        /* by two vectors, these fill 12 of AVX2's 16 registers; by four, 24 of 32 */
    PANELS_FOR_A_ROW = 4, /* one row waits for memory, which delivers several streams faster than one */
    WIDEST_PANEL = 64,    /* floats: four vectors of AVX-512 */
    BLOCK_DEPTH = 256,    /* inputs at a time, so that a panel's weights for them stay in the first-level cache */
    BLOCK_ROWS = 192,     /* rows at a time, so that they stay in the second-level cache */
    CACHE_LINE = 64,      /* bytes */
    LINE_FLOATS = CACHE_LINE / 4,
    STAGE_STRIDE = BLOCK_DEPTH + 16, /* no power of two, or a tile's rows would share their places in the cache */
    LEAST_DOT_DEPTH = 16,            /* one vector of AVX-512 */
    MOST_DIRECTIONS = 2,
};

/* ---- Matrices ---- */

typedef float Four __attribute__((vector_size(16), aligned(4), may_alias));

static inline void transpose_fours(Four rows[4]) {
    Four a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    Four ab_low = {a[0], b[0], a[1], b[1]}, ab_high = {a[2], b[2], a[3], b[3]};
    Four cd_low = {c[0], d[0], c[1], d[1]}, cd_high = {c[2], d[2], c[3], d[3]};
    rows[0] = (Four){ab_low[0], ab_low[1], cd_low[0], cd_low[1]};
    rows[1] = (Four){ab_low[2], ab_low[3], cd_low[2], cd_low[3]};
    rows[2] = (Four){ab_high[0], ab_high[1], cd_high[0], cd_high[1]};
    rows[3] = (Four){ab_high[2], ab_high[3], cd_high[2], cd_high[3]};
}

typedef struct {
    float *data;
    Size row_stride, column_stride;
    const int64_t *index; /* if there is one, row i is row index[i] of the data */
} Matrix;

static inline Matrix rows_of(const float *data, Size stride) { return (Matrix){(float *)data, stride, 1, NULL}; }
static inline Matrix transposed(Matrix m) { return (Matrix){m.data, m.column_stride, m.row_stride, NULL}; }
static inline Matrix picked(Matrix m, const int64_t *index) { return m.index = index, m; }
static inline float *row_of(Matrix m, Size row) { return m.data + (m.index ? m.index[row] : row) * m.row_stride; }

static inline void prefetch_row(const float *row, Size count) {
    for (Size i = 0; i < count; i += LINE_FLOATS) __builtin_prefetch(row + i, 0, 2);
}

/* A linear map, as torch holds it or in panels. A panel has the weights of `panel_width` outputs, input after input. */
typedef struct {
    Size outputs, inputs;
    Matrix plain;        /* (outputs, inputs), which is read if there are no panels */
    const float *panels; /* (panels, inputs, panel_width). In int8, a 32-bit lane has several inputs' integers. */
    const float *scales; /* in int8: what 1 stands for in each output's integers */
    bool is_float16;     /* the panels then hold halves, which are widened as they are read */
    bool is_bfloat16;    /* each lane of the panels then has two inputs' weights, as `round_in_pairs` leaves them */
} Weight;

static inline Weight plain_weight(Matrix m, Size outputs, Size inputs) {
    return (Weight){.outputs = outputs, .inputs = inputs, .plain = m};
}
static inline Weight backward_of(Weight w) { return plain_weight(transposed(w.plain), w.inputs, w.outputs); }

/* ---- Instruction sets ---- */

extern const float LARGEST_EXPONENT;

/* outputs = addends + inputs · panel: for up to TILE_ROWS rows and one panel, or one row and PANELS_FOR_A_ROW. */
typedef struct {
    Size rows, depth, column, width;         /* `depth` counts lanes, and `width` the columns that are stored */
    const float *inputs, *panel;             /* the inputs' rows are STAGE_STRIDE apart */
    Size panel_stride;                       /* 0 for one panel */
    float *const *addends, *const *outputs;  /* each row's start; the tile begins at `column`. Addends may be NULL. */
    const float *row_scales, *column_scales; /* in int8 only */
    const int32_t *row_sums;                 /* of each row's integers */
} Tile;

/* The same for a panel's worth of a plain weight, by dot products. It has at least LEAST_DOT_DEPTH inputs. */
typedef struct {
    Size rows, depth, column, width;
    float *const *inputs, *const *addends, *const *outputs;
    const float *weights; /* the row of the first output */
    Size weight_stride;
} Dots;

/* A chunk of one row's cells. The four gates' values are `gate_stride` apart. */
typedef struct {
    Size count, gate_stride;
    float clip;
} Cells;

/* One word, and filters of one width. Row c of the table has each filter's response to character c, offset by offset.
 */
typedef struct {
    const float *table;
    Size character_stride, offset_stride, width, windows, filters;
    const int64_t *characters;
} Windows;

typedef struct {
    const char *name;
    bool (*is_supported)(void);
    Size panel_width;
    int integers_per_lane; /* 4 of 8 bits, or 2 of 16 */
    int weight_zero;       /* the integer that stands for a weight of zero */
    int largest_weight;    /* in magnitude */
    void (*multiply_float_tile)(const Tile *);
    void (*multiply_integer_tile)(const Tile *);
    void (*multiply_by_dots)(const Dots *);
    float (*scale_of)(const float *values, Size count);
    int32_t (*quantize)(const float *values, Size count, float scale, void *lanes);
    void (*step_cells)(Cells, float *gates, float *cell, float *gated);
    void (*step_cells_back)(Cells, const float *gates, const float *old_cell, const float *cell, const float *d_gated,
                            float *d_cell, float *d_gates, float *gated);
    void (*strongest_responses)(const Windows *, float *responses, int32_t *winners);

    /* These are NULL in a set without float16. */
    void (*multiply_float16_tile)(const Tile *);
    void (*widen)(const void *halves, Size count, float *floats);

    /* These are NULL in a set without bfloat16. */
    bool (*has_bfloat16)(void);
    void (*round_in_pairs)(const float *values, Size count, Size lane_count, float *lanes);
    void (*multiply_bfloat16_tile)(const Tile *);
} InstructionSet;

/* ---- Memory and threads ---- */

/* Allocations that are freed together. After one has failed, none may be used. */
typedef struct {
    void *last;
    bool has_failed;
} Memory;

void *allocate(Memory *, Size count, Size item_size);
void release(Memory *);

/* One thread's own memory for multiplying. */
typedef struct {
    float inputs[BLOCK_ROWS * STAGE_STRIDE];
    float panel[BLOCK_DEPTH * WIDEST_PANEL];
} Stage;

/* A thread's place among those that share a job. All of them run the same code, each on its share. */
typedef struct {
    const InstructionSet *set;
    Stage *stage;
    int member, size;
    bool must_wait, uses_bfloat16;
} Team;

typedef struct {
    Size start, stop;
} Range;

typedef struct {
    const InstructionSet *set;
    int threads;
    bool uses_bfloat16; /* for the factors of a multiplication by a plain weight. Sums are always in float32. */
} Machine;

bool run_teams(Machine, double multiplications, int jobs, void (*run)(const Team *, int job, void *), void *context);
Range share_of(const Team *, Size count);
void wait_for(const Team *);

/* ---- Multiplication ---- */

static const Matrix NO_ADDEND = {0};

/* This member's share of outputs = addend + inputs · weightᵀ. The addend may be the outputs themselves. */
void multiply(const Team *, Size rows, Matrix inputs, const Weight *, Matrix addend, Matrix outputs);
float *room_for_panels(Memory *, const InstructionSet *, const Weight *);
Weight in_panels(const Team *, Weight, float *room);
bool run_multiplication(Machine, Size rows, Matrix inputs, const Weight *, const float *bias, float *outputs);

/* ---- LSTMs, in the letters of model/elmo_recurrence.py ---- */

typedef struct {
    Weight w, u, v;
    Matrix inputs; /* (input_rows, D) */
    Size input_rows;
    const int64_t *index; /* (N,) each slot's row of the inputs, or NULL if they are in slot order */
    Matrix bias;          /* b; or with an index, each input's own row of 4H */
    float *hidden, *cell; /* (B, P) and (B, H): the first state, which the forward pass turns into the last */
    Matrix outputs;       /* (N, P), with an index if they are not to be in slot order */
    float *gates, *cells; /* (N, 4H) and (N, H): the tape for the backward pass, or NULL */

    const float *d_outputs;
    float *d_hidden, *d_cell; /* of the last state, and afterwards of the first */
    float *d_inputs;
    float *d_wub, *d_v; /* (D + P + 1, 4H) for Wᵀ, Uᵀ and b, and (P, H). They are added to. */
} Direction;

typedef struct {
    Size input_size, cell_size, output_size, steps, slots;
    const int64_t *batch_sizes;
    bool has_projection;
    float cell_clip, projection_clip; /* infinite for none */
    int direction_count;
    Direction directions[MOST_DIRECTIONS];
} Layer;

/* Rows that take one time step together. */
typedef struct {
    Size slot, row, rows;
    Size slot_before; /* of the first row's last step, or -1 at the first step */
} Piece;

/* Pieces that follow one another, with at most BLOCK_ROWS slots in all. */
typedef struct {
    const Piece *pieces;
    Size piece_count, slot, slots;
} Block;

typedef struct {
    Block *blocks;
    Size block_count;
} Schedule;

Schedule make_schedule(Memory *, const Layer *);
double multiplications_of(const Layer *);
Size chunks_in(const Layer *, Size rows);
Cells find_chunk(const Layer *, Size chunk, Size *row, Size *first_cell);
bool run_layer(Machine, const Layer *);
bool run_layer_backward(Machine, const Layer *);

/* ---- The character CNN ---- */

typedef struct {
    Size words, word_width, group_count, filters, table_width;
    const int64_t *characters; /* (words, word_width) rows of the table */
    Size *lengths;             /* (words,) without filler, which `run_convolution` finds */
    const int64_t *groups;     /* (group_count, 2) each group of filters' width and count */
    float *table;              /* or its gradient, which is added to */
    float *responses;          /* (words, filters), or their gradient */
    int32_t *winners;          /* (words, filters) the window of each response, or NULL if no gradient is wanted */
} Convolution;

bool run_convolution(Machine, const Convolution *);
bool run_convolution_backward(Machine, const Convolution *);

/* ---- The CRF ---- */

typedef struct {
    Size sentences, positions, tags;
    const int64_t *lengths;
    const float *scores; /* (sentences, positions, tags) */
    const float *moves;  /* (tags + 1, tags + 1), where the last row and column stand for a sentence's edge */
    float margin;
    float *marginals; /* like the scores */
} Lattice;

bool run_max_marginals(Machine, const Lattice *);

/* `forward_backward` of inference/span_scores.py, for one sentence. The results are zero on entry. */
void forward_backward(Size length, Size tags, double *weights, const double *moves, double *before, double *after);
