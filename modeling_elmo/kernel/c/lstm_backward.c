/* Back-propagation through time. A step does only what the step before it waits for, and the gradients of the weights
 * and the inputs are one multiplication each for a block of steps.
 */
#include <string.h>

#include "kernel.h"

/* One direction's memory. The matrices have a row for each slot of the block in hand. */
typedef struct {
    float *u_panels, *v_panels;
    float *d_gates;     /* 4H */
    float *d_projected; /* P: the gradient of hₜ before its clip */
    float *d_gated;     /* H */
    float *gated;       /* H: o ⊙ tanh cₜ, which V read */
    float *read;        /* D + P + 1: xₜ, hₜ₋₁ and 1, which W, U and b read */
} Work;

typedef struct {
    const Layer *layer;
    Schedule schedule;
    Work works[MOST_DIRECTIONS];
} Pass;

static Size read_size(const Layer *layer) { return layer->input_size + layer->output_size + 1; }

static void prepare(Memory *memory, const InstructionSet *set, const Layer *layer, const Direction *d, Work *work) {
    Size column_bytes = smaller(BLOCK_ROWS, layer->slots) * sizeof(float);
    Weight u = backward_of(d->u), v = backward_of(d->v);
    work->u_panels = room_for_panels(memory, set, &u);
    work->v_panels = room_for_panels(memory, set, &v);
    work->d_gates = allocate(memory, 4 * layer->cell_size, column_bytes);
    work->d_projected = allocate(memory, layer->output_size, column_bytes);
    work->d_gated = allocate(memory, layer->cell_size, column_bytes);
    work->gated = allocate(memory, layer->cell_size, column_bytes);
    work->read = allocate(memory, read_size(layer), column_bytes);
}

/* Fill the piece's rows of `d_projected` and `read`. */
static void begin_step(const Team *team, const Layer *layer, const Direction *d, const Piece *piece, Size place,
                       Work *work) {
    Size D = layer->input_size, P = layer->output_size;
    const float *old_hidden =
        piece->slot_before < 0 ? d->hidden + piece->row * P : d->outputs.data + piece->slot_before * P;
    float bound = layer->projection_clip;

    Range rows = share_of(team, piece->rows);
    for (Size row = rows.start; row < rows.stop; row++) {
        Size slot = piece->slot + row;
        const float *outputs = row_of(d->outputs, slot), *d_outputs = d->d_outputs + slot * P;
        const float *d_hidden = d->d_hidden + (piece->row + row) * P;
        float *d_projected = work->d_projected + (place + row) * P;
#pragma omp simd
        for (Size i = 0; i < P; i++) {
            float sum = d_outputs[i] + d_hidden[i];
            d_projected[i] = __builtin_fabsf(outputs[i]) >= bound ? 0 : sum;
        }
        float *read = work->read + (place + row) * read_size(layer);
        memcpy(read, row_of(d->inputs, slot), D * sizeof(float));
        memcpy(read + D, old_hidden + row * P, P * sizeof(float));
        read[D + P] = 1;
    }
}

static void step_back(const Team *team, const Layer *layer, const Direction *d, const Piece *piece, Size place,
                      const Weight *u, const Weight *v, Work *work) {
    Size H = layer->cell_size, P = layer->output_size;
    begin_step(team, layer, d, piece, place, work);
    wait_for(team);

    float *d_gated = work->d_projected + place * P;
    if (layer->has_projection) {
        multiply(team, piece->rows, rows_of(d_gated, P), v, NO_ADDEND, rows_of(work->d_gated, H));
        wait_for(team);
        d_gated = work->d_gated;
    }

    const float *old_cell = piece->slot_before < 0 ? d->cell + piece->row * H : d->cells + piece->slot_before * H;
    float *d_gates = work->d_gates + place * 4 * H;
    Range chunks = share_of(team, chunks_in(layer, piece->rows));
    for (Size chunk = chunks.start, row, first; chunk < chunks.stop; chunk++) {
        Cells cells = find_chunk(layer, chunk, &row, &first);
        Size in_cells = row * H + first, in_gates = row * 4 * H + first;
        team->set->step_cells_back(cells, d->gates + piece->slot * 4 * H + in_gates, old_cell + in_cells,
                                   d->cells + piece->slot * H + in_cells, d_gated + in_cells,
                                   d->d_cell + piece->row * H + in_cells, d_gates + in_gates,
                                   work->gated + place * H + in_cells);
    }
    wait_for(team);
    multiply(team, piece->rows, rows_of(d_gates, 4 * H), u, NO_ADDEND, rows_of(d->d_hidden + piece->row * P, P));
    wait_for(team);
}

/* total += leftᵀ · right, which sums over the block's slots. */
static void add_outer_products(const Team *team, Size slots, const float *left, Size left_size, const float *right,
                               Size right_size, float *total) {
    Weight weight = plain_weight(transposed(rows_of(right, right_size)), right_size, slots);
    Matrix sums = rows_of(total, right_size);
    multiply(team, left_size, transposed(rows_of(left, left_size)), &weight, sums, sums);
}

static void run_direction(const Team *team, int direction, void *context) {
    Pass *pass = context;
    const Layer *layer = pass->layer;
    const Direction *d = &layer->directions[direction];
    Work *work = &pass->works[direction];
    Size D = layer->input_size, H = layer->cell_size, P = layer->output_size;
    Weight w = backward_of(d->w);
    Weight u = in_panels(team, backward_of(d->u), work->u_panels);
    Weight v = in_panels(team, backward_of(d->v), work->v_panels);

    for (Size number = pass->schedule.block_count - 1; number >= 0; number--) {
        const Block *block = &pass->schedule.blocks[number];
        for (Size i = block->piece_count - 1; i >= 0; i--)
            step_back(team, layer, d, &block->pieces[i], block->pieces[i].slot - block->slot, &u, &v, work);

        Matrix d_inputs = rows_of(d->d_inputs + block->slot * D, D);
        multiply(team, block->slots, rows_of(work->d_gates, 4 * H), &w, NO_ADDEND, d_inputs);
        add_outer_products(team, block->slots, work->read, read_size(layer), work->d_gates, 4 * H, d->d_wub);
        if (layer->has_projection) add_outer_products(team, block->slots, work->d_projected, P, work->gated, H, d->d_v);
        wait_for(team);
    }
}

bool run_layer_backward(Machine machine, const Layer *layer) {
    Memory memory = {0};
    Pass pass = {.layer = layer, .schedule = make_schedule(&memory, layer)};
    for (int i = 0; i < layer->direction_count; i++)
        prepare(&memory, machine.set, layer, &layer->directions[i], &pass.works[i]);
    bool has_run = !memory.has_failed &&
                   run_teams(machine, multiplications_of(layer), layer->direction_count, run_direction, &pass);
    release(&memory);
    return has_run;
}
