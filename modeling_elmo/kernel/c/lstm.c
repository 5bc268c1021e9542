/* The time loop of an LSTM layer, with a team of threads for each direction.
 *
 *   i, f, g, o = σ, σ, tanh, σ of (W·xₜ + b + U·hₜ₋₁)
 *   cₜ = clip(f ⊙ cₜ₋₁ + i ⊙ g)
 *   hₜ = clip(V·(o ⊙ tanh cₜ))
 */
#include <string.h>

#include "kernel.h"

enum { MOST_SHARED_VALUES = 1 << 23 }; /* in the table of W·x + b for inputs that come again: 32 MB */
enum { LEAST_ROWS_TO_PACK = 3 };       /* steps of fewer rows would not repay laying U and V out in panels */

/* One direction's memory. */
typedef struct {
    float *u_panels, *v_panels;
    float *sums;       /* BLOCK_ROWS rows of 4H for the block in hand, and then the table */
    float *gated;      /* (BLOCK_ROWS, H) */
    float *from_start; /* (4H,) U·h₀ */

    Size *uses, *table_rows; /* for each input: its slots, and its row of the table, or 0 if it has none yet */
    Size table_end, table_limit;

    int64_t rows_of_slots[BLOCK_ROWS];                    /* where each slot of the block finds its W·x + b */
    int64_t new_inputs[BLOCK_ROWS], new_rows[BLOCK_ROWS]; /* those that must be computed first */
    int64_t new_biases[BLOCK_ROWS];
    Size new_count;
} Work;

typedef struct {
    const Layer *layer;
    Schedule schedule;
    bool shares_start;
    Work works[MOST_DIRECTIONS];
} Pass;

static void prepare(Memory *memory, const InstructionSet *set, const Layer *layer, const Direction *d, Work *work) {
    Size repeated = 0, gate_size = 4 * layer->cell_size, block_rows = smaller(BLOCK_ROWS, layer->slots);
    if (d->index) {
        work->uses = allocate(memory, d->input_rows, 2 * sizeof(Size));
        if (memory->has_failed) return;
        memset(work->uses, 0, d->input_rows * 2 * sizeof(Size));
        work->table_rows = work->uses + d->input_rows;
        for (Size slot = 0; slot < layer->slots; slot++) repeated += ++work->uses[d->index[slot]] == 2;
    }
    work->table_end = block_rows;
    work->table_limit = block_rows + smaller(repeated, MOST_SHARED_VALUES / gate_size);
    work->sums = allocate(memory, d->gates ? 0 : work->table_limit, gate_size * sizeof(float));
    work->gated = allocate(memory, block_rows, layer->cell_size * sizeof(float));
    work->from_start = allocate(memory, gate_size, sizeof(float));
    if (layer->steps > 0 && layer->batch_sizes[0] >= LEAST_ROWS_TO_PACK) {
        work->u_panels = room_for_panels(memory, set, &d->u);
        work->v_panels = room_for_panels(memory, set, &d->v);
    }
}

/* An input that comes again, as a word does in the first layer, is multiplied by W once, and kept in the table. */
static void place_sums(const Direction *d, const Block *block, Work *work) {
    work->new_count = 0;
    for (Size i = 0; i < block->slots; i++) {
        Size input = d->index ? d->index[block->slot + i] : block->slot + i;
        if (d->index && work->table_rows[input]) {
            work->rows_of_slots[i] = work->table_rows[input];
            continue;
        }
        bool is_kept = d->index && work->uses[input] > 1 && work->table_end < work->table_limit;
        work->rows_of_slots[i] = is_kept ? (work->table_rows[input] = work->table_end++) : i;
        work->new_inputs[work->new_count] = input;
        work->new_biases[work->new_count] = d->bias.index ? d->bias.index[input] : 0;
        work->new_rows[work->new_count++] = work->rows_of_slots[i];
    }
}

/* Whether all rows start from one hidden state, as they do in the engine. */
static bool shares_start(const Layer *layer) {
    Size P = layer->output_size, later_rows = layer->steps ? layer->batch_sizes[0] - 1 : 0;
    for (const Direction *d = layer->directions; d < layer->directions + layer->direction_count; d++)
        if (!d->u.panels || memcmp(d->hidden, d->hidden + P, later_rows * P * sizeof(float))) return false;
    return true;
}

/* The first step's sums of such rows, for which U multiplies only one. */
static void add_start(const Team *team, const Piece *piece, Matrix hidden, const Weight *u, Matrix from_input,
                      Matrix gates, float *from_start) {
    multiply(team, 1, hidden, u, NO_ADDEND, rows_of(from_start, 0));
    wait_for(team);
    Range rows = share_of(team, piece->rows);
    for (Size row = rows.start; row < rows.stop; row++) {
        float *sums = row_of(gates, row), *addends = row_of(from_input, row);
#pragma omp simd
        for (Size i = 0; i < u->outputs; i++) sums[i] = addends[i] + from_start[i];
    }
}

/* From the gates' sums in `gates` to the piece's new cells and outputs. */
static void finish_step(const Team *team, const Layer *layer, const Direction *d, const Piece *piece, float *gates,
                        const Weight *v, Work *work) {
    Size H = layer->cell_size, P = layer->output_size;
    float *hidden = d->hidden + piece->row * P;
    float *gated = layer->has_projection ? work->gated : hidden;

    Range chunks = share_of(team, chunks_in(layer, piece->rows));
    for (Size chunk = chunks.start, row, first; chunk < chunks.stop; chunk++) {
        Cells cells = find_chunk(layer, chunk, &row, &first);
        float *cell = d->cell + (piece->row + row) * H + first;
        if (first == 0) prefetch_row(row_of(d->outputs, piece->slot + row), P); /* which may lie anywhere */
        team->set->step_cells(cells, gates + row * 4 * H + first, cell, gated + row * H + first);
        if (d->cells) memcpy(d->cells + (piece->slot + row) * H + first, cell, cells.count * sizeof(float));
    }
    wait_for(team);
    if (layer->has_projection) {
        multiply(team, piece->rows, rows_of(gated, H), v, NO_ADDEND, rows_of(hidden, P));
        wait_for(team);
    }

    float bound = layer->projection_clip;
    Range rows = share_of(team, piece->rows);
    for (Size row = rows.start; row < rows.stop; row++) {
        float *state = hidden + row * P, *output = row_of(d->outputs, piece->slot + row);
        for (Size i = 0; i < P; i++) output[i] = state[i] = clip(state[i], bound);
    }
    wait_for(team);
}

static void run_direction(const Team *team, int direction, void *context) {
    Pass *pass = context;
    const Layer *layer = pass->layer;
    const Direction *d = &layer->directions[direction];
    Work *work = &pass->works[direction];
    Size P = layer->output_size, gate_size = 4 * layer->cell_size;
    Weight u = in_panels(team, d->u, work->u_panels), v = in_panels(team, d->v, work->v_panels);

    for (Size number = 0; number < pass->schedule.block_count; number++) {
        const Block *block = &pass->schedule.blocks[number];
        if (team->member == 0) place_sums(d, block, work);
        wait_for(team);

        /* W·x doesn't depend on the state, so it is one multiplication for all the steps of a block. */
        float *sums = d->gates ? d->gates + block->slot * gate_size : work->sums;
        Matrix inputs = picked(d->inputs, work->new_inputs), biases = picked(d->bias, work->new_biases);
        Matrix new_sums = {sums, gate_size, 1, work->new_rows};
        multiply(team, work->new_count, inputs, &d->w, biases, new_sums);
        wait_for(team);

        for (const Piece *piece = block->pieces; piece < block->pieces + block->piece_count; piece++) {
            Size place = piece->slot - block->slot;
            Matrix from_input = {sums, gate_size, 1, work->rows_of_slots + place};
            Matrix gates = rows_of(sums + place * gate_size, gate_size);
            Matrix hidden = rows_of(d->hidden + piece->row * P, P);
            if (piece->slot_before < 0 && pass->shares_start)
                add_start(team, piece, hidden, &u, from_input, gates, work->from_start);
            else
                multiply(team, piece->rows, hidden, &u, from_input, gates);
            wait_for(team);
            finish_step(team, layer, d, piece, gates.data, &v, work);
        }
    }
}

bool run_layer(Machine machine, const Layer *layer) {
    Memory memory = {0};
    Pass pass = {.layer = layer, .schedule = make_schedule(&memory, layer), .shares_start = shares_start(layer)};
    for (int i = 0; i < layer->direction_count; i++)
        prepare(&memory, machine.set, layer, &layer->directions[i], &pass.works[i]);
    bool has_run = !memory.has_failed &&
                   run_teams(machine, multiplications_of(layer), layer->direction_count, run_direction, &pass);
    release(&memory);
    return has_run;
}
