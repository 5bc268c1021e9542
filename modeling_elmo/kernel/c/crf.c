/* `Crf.max_marginals` of model/elmo_crf.py, with its sums in the same order, so that ties fall the same way. */
#include <math.h>

#include "kernel.h"

typedef struct {
    const Lattice *lattice;
    float *moves_into; /* (tags, tags): the moves, transposed */
    float *vectors;    /* two of `tags` for each thread */
} Decoding;

/* NaN wins, as in torch. */
static inline float larger(float a, float b) { return b > a || b != b ? b : a; }

/* best[j] = the largest from[i] + scores[i] + moves[i, j]. */
static void best_moves(Size tags, const float *from, const float *scores, const float *moves, Size stride,
                       float *restrict best) {
    for (Size j = 0; j < tags; j++) best[j] = -INFINITY;
    for (Size i = 0; i < tags; i++) {
        float total = from[i] + scores[i];
        for (Size j = 0; j < tags; j++) best[j] = larger(best[j], total + moves[i * stride + j]);
    }
}

static void decode(const Decoding *decoding, Size sentence, float *before, float *next) {
    const Lattice *lattice = decoding->lattice;
    Size K = lattice->tags, length = lattice->lengths[sentence], stride = K + 1;
    const float *scores = lattice->scores + sentence * lattice->positions * K, *moves = lattice->moves;
    float *marginals = lattice->marginals + sentence * lattice->positions * K;
    for (Size i = length * K; i < lattice->positions * K; i++) marginals[i] = 0;
    if (length == 0) return;

    /* Going backward, each word's row first gets the best score of all that follows it. */
    for (Size tag = 0; tag < K; tag++) marginals[(length - 1) * K + tag] = moves[tag * stride + K];
    for (Size t = length - 1; t > 0; t--)
        best_moves(K, marginals + t * K, scores + t * K, decoding->moves_into, K, marginals + (t - 1) * K);

    const float *entering = moves + K * stride; /* the moves from the path's last tag, and at first from the edge */
    for (Size tag = 0; tag < K; tag++) before[tag] = entering[tag];
    for (Size t = 0; t < length; t++, scores += K, marginals += K) {
        Size chosen = 0;
        float best = -INFINITY, best_on_path = -INFINITY;
        for (Size tag = 0; tag < K; tag++) {
            float on_path = entering[tag] + scores[tag] + marginals[tag];
            if (on_path > best_on_path) best_on_path = on_path, chosen = tag;
            marginals[tag] = before[tag] + scores[tag] + marginals[tag];
            best = larger(best, marginals[tag]);
        }
        for (Size tag = 0; tag < K; tag++) {
            float behind = marginals[tag] - best;
            marginals[tag] = tag == chosen ? 0 : behind > -lattice->margin ? -lattice->margin : behind;
        }
        entering = moves + chosen * stride;
        best_moves(K, before, scores, moves, stride, next);
        for (Size tag = 0; tag < K; tag++) before[tag] = next[tag];
    }
}

static Size room_of_a_thread(Size tags) { return 2 * tags + CACHE_LINE; /* so that no two share a cache line */ }

static void take_share(const Team *team, int job, void *context) {
    const Decoding *decoding = context;
    Size tags = decoding->lattice->tags;
    float *vectors = decoding->vectors + team->member * room_of_a_thread(tags);
    for (Size sentence = team->member; sentence < decoding->lattice->sentences; sentence += team->size)
        decode(decoding, sentence, vectors, vectors + tags);
}

bool run_max_marginals(Machine machine, const Lattice *lattice) {
    Size K = lattice->tags;
    Memory memory = {0};
    Decoding decoding = {lattice, allocate(&memory, K * K, sizeof(float)),
                         allocate(&memory, machine.threads * room_of_a_thread(K), sizeof(float))};
    bool has_run = !memory.has_failed;
    if (has_run) {
        for (Size from = 0; from < K; from++)
            for (Size to = 0; to < K; to++) decoding.moves_into[to * K + from] = lattice->moves[from * (K + 1) + to];
        has_run = run_teams(machine, 2.0 * lattice->sentences * lattice->positions * K * K, 1, take_share, &decoding);
    }
    release(&memory);
    return has_run;
}

void forward_backward(Size length, Size tags, double *weights, const double *moves, double *before, double *after) {
    Size K = tags, stride = tags + 1;
    before[K] = 1;
    for (Size t = 0; t < length; t++) {
        /* The last word has no next one to keep its forward weights, so its own `after` holds them for a moment. */
        double *forward = t + 1 < length ? before + (t + 1) * stride : after + t * stride, total = 0;
        for (Size from = 0; from <= K; from++)
            for (Size to = 0; to < K; to++) forward[to] += before[t * stride + from] * moves[from * stride + to];
        for (Size tag = 0; tag < K; tag++) total += forward[tag] * weights[t * K + tag];
        for (Size tag = 0; tag < K; tag++) forward[tag] *= weights[t * K + tag] /= total;
    }
    double *last = after + (length - 1) * stride, ending = 0;
    for (Size tag = 0; tag < K; tag++) ending += last[tag] * moves[tag * stride + K], last[tag] = 0;
    last[K] = 1 / ending;
    for (Size t = length - 1; t > 0; t--)
        for (Size tag = 0; tag < K; tag++) {
            double backward = 0;
            for (Size to = 0; to <= K; to++) backward += moves[tag * stride + to] * after[t * stride + to];
            after[(t - 1) * stride + tag] = backward * weights[t * K + tag];
        }
}
