/* Matrix multiplication: a block of the inputs is staged in the cache, and each panel of weights passes over it.
 *
 * With a weight in panels, every output is summed in the same order, whatever the other rows and the number of threads.
 * So an Embedder's vectors don't depend on either, to the last bit.
 */
#include <string.h>

#include "kernel.h"

/* More prefetches than this between two tiles would wait for one another. */
enum { MOST_LINES_TO_PREFETCH = 32 };

/* Rows that an index picks are fetched this many before their turn. */
enum { ROWS_AHEAD = 4 };

/* Panels of up to 4 MB stay in the last-level cache, from which the processor prefetches them by itself. */
enum { MOST_CACHED_WEIGHTS = 1 << 20 };

/* For more, a panel of float16 is widened once, into the stage. */
enum { MOST_ROWS_TO_WIDEN_IN_REGISTERS = 4 * TILE_ROWS };

/* Up to here, laying a plain weight out in panels would cost more than they save. */
enum { MOST_ROWS_FOR_DOTS = 48 };

static inline void transpose_four_by_four(float *to, Size to_stride, const float *from, Size from_stride) {
    Four rows[4];
    for (int i = 0; i < 4; i++) rows[i] = *(const Four *)(from + i * from_stride);
    transpose_fours(rows);
    for (int i = 0; i < 4; i++) *(Four *)(to + i * to_stride) = rows[i];
}

/* Copy part of a matrix into contiguous rows. */
static void copy_block(float *to, Size to_stride, Matrix from, Size first_row, Size rows, Size first_column,
                       Size columns) {
    if (from.column_stride == 1) {
        for (Size i = 0; i < rows; i++)
            memcpy(to + i * to_stride, row_of(from, first_row + i) + first_column, columns * sizeof(float));
        return;
    }
    Size fast_rows = 0, fast_columns = columns - columns % 4;
    if (from.row_stride == 1 && !from.index) {
        fast_rows = rows - rows % 4;
        for (Size j = 0; j < fast_columns; j += 4) {
            const float *column = from.data + (first_column + j) * from.column_stride + first_row;
            for (Size i = 0; i < fast_rows; i += 4)
                transpose_four_by_four(to + i * to_stride + j, to_stride, column + i, from.column_stride);
        }
    }
    for (Size i = fast_columns == columns ? fast_rows : 0; i < rows; i++)
        for (Size j = i < fast_rows ? fast_columns : 0; j < columns; j++)
            to[i * to_stride + j] = row_of(from, first_row + i)[(first_column + j) * from.column_stride];
}

static void fill_panel(const Team *team, float *panel, const Weight *weight, Size column, Size first_input,
                       Size inputs) {
    Size panel_width = team->set->panel_width, width = smaller(panel_width, weight->outputs - column);
    float *floats = team->uses_bfloat16 ? team->stage->panel : panel;
    if (width < panel_width) memset(floats, 0, inputs * panel_width * sizeof(float));
    copy_block(floats, panel_width, transposed(weight->plain), first_input, inputs, column, width);
    if (team->uses_bfloat16)
        team->set->round_in_pairs(floats, inputs * panel_width, divide_up(inputs, 2) * panel_width, panel);
}

float *room_for_panels(Memory *memory, const InstructionSet *set, const Weight *weight) {
    Size panels = weight->panels ? 0 : divide_up(weight->outputs, set->panel_width);
    return allocate(memory, panels * set->panel_width * weight->inputs, sizeof(float));
}

/* The weight in panels, for one that many steps will use, if there is room. The team must wait before it does. */
Weight in_panels(const Team *team, Weight weight, float *room) {
    if (weight.panels || !room) return weight;
    Size width = team->set->panel_width, per_lane = team->uses_bfloat16 ? 2 : 1;
    Size lanes = divide_up(weight.inputs, per_lane);
    Range panels = share_of(team, divide_up(weight.outputs, width));
    for (Size column = panels.start * width; column < panels.stop * width; column += width)
        for (Size input = 0; input < weight.inputs; input += BLOCK_DEPTH)
            fill_panel(team, room + column * lanes + input / per_lane * width, &weight, column, input,
                       smaller(BLOCK_DEPTH, weight.inputs - input));
    weight.panels = room;
    weight.is_bfloat16 = team->uses_bfloat16;
    return weight;
}

/* Memory that will soon be read: runs of equally many cache lines, which are a stride apart. */
typedef struct {
    const float *run;
    Size runs, length, stride, place;
} Prefetch;

static inline void prefetch(Prefetch *next, Size lines) {
    while (lines > 0 && next->runs > 0) {
        Size some = smaller(lines, next->length - next->place);
        for (Size i = 0; i < some; i++) __builtin_prefetch(next->run + (next->place + i) * LINE_FLOATS, 0, 2);
        lines -= some;
        next->place += some;
        if (next->place == next->length)
            *next = (Prefetch){next->run + next->stride, next->runs - 1, next->length, next->stride, 0};
    }
}

static Size lines_of(Size floats) { return divide_up(floats, LINE_FLOATS); }

/* The part of a plain weight from which a panel will be filled. */
static Prefetch plain_panel(Matrix m, Size width, Size column, Size first, Size depth) {
    const float *start = m.data + column * m.row_stride + first * m.column_stride;
    if (m.column_stride == 1) return (Prefetch){start, width, lines_of(depth), m.row_stride, 0};
    return (Prefetch){start, depth, lines_of(width), m.column_stride, 0};
}

static void multiply_few_rows(const Team *team, Range rows, Range panels, Matrix inputs, const Weight *weight,
                              Matrix addend, Matrix outputs) {
    float *input_rows[MOST_ROWS_FOR_DOTS], *addend_rows[MOST_ROWS_FOR_DOTS], *output_rows[MOST_ROWS_FOR_DOTS];
    Dots dots = {.rows = rows.stop - rows.start, .depth = weight->inputs, .weight_stride = weight->plain.row_stride};
    for (Size i = 0; i < dots.rows; i++) {
        input_rows[i] = row_of(inputs, rows.start + i);
        addend_rows[i] = addend.data ? row_of(addend, rows.start + i) : NULL;
        output_rows[i] = row_of(outputs, rows.start + i);
    }
    dots.inputs = input_rows, dots.addends = addend_rows, dots.outputs = output_rows;
    for (Size panel = panels.start; panel < panels.stop; panel++) {
        dots.column = panel * team->set->panel_width;
        dots.width = smaller(team->set->panel_width, weight->outputs - dots.column);
        dots.weights = row_of(weight->plain, dots.column);
        team->set->multiply_by_dots(&dots);
    }
}

static void multiply_block(const Team *team, Range rows, Range panels, Matrix inputs, const Weight *weight,
                           Matrix addend, Matrix outputs) {
    const InstructionSet *set = team->set;
    Stage *stage = team->stage;
    Size count = rows.stop - rows.start, width = set->panel_width;
    bool is_bfloat16 = weight->panels ? weight->is_bfloat16 : team->uses_bfloat16;
    Size per_lane = weight->scales ? set->integers_per_lane : is_bfloat16 ? 2 : 1;
    Size lanes = divide_up(weight->inputs, per_lane);
    Size block_depth = is_bfloat16 ? BLOCK_DEPTH / 2 : BLOCK_DEPTH; /* the stage holds them as floats first */
    bool has_whole_groups = (panels.stop - panels.start) % PANELS_FOR_A_ROW == 0 && weight->outputs % width == 0;
    Size at_once = count == 1 && weight->panels && lanes > 0 && has_whole_groups ? PANELS_FOR_A_ROW : 1;
    bool prefetches = count > TILE_ROWS && (!weight->panels || weight->outputs * lanes > MOST_CACHED_WEIGHTS);

    bool widens_once = weight->is_float16 && count > MOST_ROWS_TO_WIDEN_IN_REGISTERS;
    Size in_a_float = weight->is_float16 ? 2 : 1;

    void (*multiply_tile)(const Tile *) = weight->scales                       ? set->multiply_integer_tile
                                          : is_bfloat16                        ? set->multiply_bfloat16_tile
                                          : weight->is_float16 && !widens_once ? set->multiply_float16_tile
                                                                               : set->multiply_float_tile;

    float *addend_rows[BLOCK_ROWS], *output_rows[BLOCK_ROWS], row_scales[BLOCK_ROWS];
    int32_t row_sums[BLOCK_ROWS];
    for (Size i = 0; i < count; i++) {
        if (inputs.index && i + ROWS_AHEAD < count)
            prefetch_row(row_of(inputs, rows.start + i + ROWS_AHEAD), smaller(BLOCK_DEPTH, weight->inputs));
        addend_rows[i] = addend.data ? row_of(addend, rows.start + i) : NULL;
        output_rows[i] = row_of(outputs, rows.start + i);
        row_scales[i] = weight->scales ? set->scale_of(row_of(inputs, rows.start + i), weight->inputs) : 1;
        row_sums[i] = 0;
    }

    /* This runs once even for no inputs, so that the outputs are written. */
    for (Size first = 0; first == 0 || first < lanes; first += block_depth) {
        Size depth = smaller(block_depth, lanes - first);
        Size first_value = first * per_lane, values = smaller(depth * per_lane, weight->inputs - first_value);
        if (!weight->scales) copy_block(stage->inputs, STAGE_STRIDE, inputs, rows.start, count, first_value, values);
        for (Size i = 0; i < count && per_lane > 1; i++) {
            float *staged = stage->inputs + i * STAGE_STRIDE;
            if (is_bfloat16)
                set->round_in_pairs(staged, values, depth, staged);
            else
                row_sums[i] =
                    set->quantize(row_of(inputs, rows.start + i) + first_value, values, row_scales[i], staged);
        }
        float *const *addends = first > 0 ? output_rows : addend.data ? addend_rows : NULL;
        Size panel_lines = lines_of((weight->panels ? depth : values) * width / in_a_float);
        Size lines = smaller(MOST_LINES_TO_PREFETCH, divide_up(panel_lines, divide_up(count, TILE_ROWS)));

        for (Size column = panels.start * width; column < panels.stop * width; column += at_once * width) {
            Tile tile = {.depth = depth, .column = column, .width = smaller(width, weight->outputs - column)};
            tile.panel_stride = at_once > 1 ? lanes * width : 0;
            tile.panel = weight->panels ? weight->panels + (column * lanes + first * width) / in_a_float : stage->panel;
            tile.column_scales = weight->scales ? weight->scales + column : NULL;
            if (!weight->panels) fill_panel(team, stage->panel, weight, column, first_value, values);

            Prefetch next = {0};
            if (prefetches && column + width < panels.stop * width)
                next = weight->panels ? (Prefetch){tile.panel + lanes * width / in_a_float, 1, panel_lines, 0, 0}
                                      : plain_panel(weight->plain, width, column + width, first_value, values);
            if (widens_once) {
                set->widen(tile.panel, depth * width, stage->panel);
                tile.panel = stage->panel;
            }
            for (Size i = 0; i < count; i += TILE_ROWS) {
                tile.rows = smaller(TILE_ROWS, count - i);
                tile.inputs = stage->inputs + i * STAGE_STRIDE;
                tile.addends = addends ? addends + i : NULL;
                tile.outputs = output_rows + i;
                tile.row_scales = row_scales + i;
                tile.row_sums = row_sums + i;
                prefetch(&next, lines);
                multiply_tile(&tile);
            }
        }
    }
}

void multiply(const Team *team, Size rows, Matrix inputs, const Weight *weight, Matrix addend, Matrix outputs) {
    /* The members divide the longer side among them, since each must read the whole of the other. */
    Range tiles = {0, divide_up(rows, TILE_ROWS)}, panels = {0, divide_up(weight->outputs, team->set->panel_width)};
    if (rows > weight->outputs || (panels.stop < team->size && tiles.stop > panels.stop))
        tiles = share_of(team, tiles.stop);
    else
        panels = share_of(team, panels.stop);
    if (panels.start == panels.stop) return;

    bool has_rows_to_dot = !weight->panels && weight->plain.column_stride == 1 && inputs.column_stride == 1;
    bool uses_dots = has_rows_to_dot && rows <= MOST_ROWS_FOR_DOTS && weight->inputs >= LEAST_DOT_DEPTH;

    /* Blocks of equal size: a short last one would read all the weights for little work. */
    Size count = tiles.stop - tiles.start, blocks = divide_up(count, BLOCK_ROWS / TILE_ROWS);
    for (Size block = 0; block < blocks; block++) {
        Size start = tiles.start + count * block / blocks, stop = tiles.start + count * (block + 1) / blocks;
        Range some = {start * TILE_ROWS, smaller(rows, stop * TILE_ROWS)};
        (uses_dots ? multiply_few_rows : multiply_block)(team, some, panels, inputs, weight, addend, outputs);
    }
}

typedef struct {
    Size rows;
    Matrix inputs, addend, outputs;
    const Weight *weight;
} Multiplication;

static void take_share(const Team *team, int job, void *context) {
    const Multiplication *m = context;
    multiply(team, m->rows, m->inputs, m->weight, m->addend, m->outputs);
}

bool run_multiplication(Machine machine, Size rows, Matrix inputs, const Weight *weight, const float *bias,
                        float *outputs) {
    Multiplication m = {rows, inputs, rows_of(bias, 0), rows_of(outputs, weight->outputs), weight};
    return run_teams(machine, (double)rows * weight->outputs * weight->inputs, 1, take_share, &m);
}
