/* Threads and their memory.
 *
 * The threads are OpenMP's, and so torch's own. Threads of ours would have to fight those, which spin while idle.
 * Without OpenMP, as with Apple's Clang, there is one thread.
 */
#include <stdlib.h>

#ifdef _OPENMP
#include <omp.h>
#else
static int omp_get_thread_num(void) { return 0; }
static int omp_get_num_threads(void) { return 1; }
#endif

#include "kernel.h"

/* Less work than this takes about as long as waking a thread does. */
static const double LEAST_MULTIPLICATIONS_TO_SHARE = 1 << 17;

/* Each allocation begins with a pointer to the one before, and what it holds starts at the next cache line. */
void *allocate(Memory *memory, Size count, Size item_size) {
    size_t bytes;
    bool is_too_large = __builtin_mul_overflow(count, item_size, &bytes) || bytes > PTRDIFF_MAX;
    void **header = is_too_large ? NULL : malloc(CACHE_LINE + bytes);
    if (!header) {
        memory->has_failed = true;
        return NULL;
    }
    *header = memory->last;
    memory->last = header;
    return (char *)header + CACHE_LINE - (uintptr_t)header % CACHE_LINE;
}

void release(Memory *memory) {
    while (memory->last) {
        void **header = memory->last;
        memory->last = *header;
        free(header);
    }
}

/* Run each job on a team of its own, or by turns if there are too few threads. False if memory ran out.
 *
 * A team of one never waits. Larger ones all meet at the same barriers, so their jobs must have the same steps.
 */
bool run_teams(Machine machine, double multiplications, int jobs, void (*run)(const Team *, int, void *),
               void *context) {
    /* All threads or one: OpenMP ends those that a smaller team leaves out, and torch would have to start them anew. */
    int wanted = multiplications < LEAST_MULTIPLICATIONS_TO_SHARE ? 1 : machine.threads;
    Memory memory = {0};
    Stage *stages = allocate(&memory, wanted, sizeof(Stage));
    if (memory.has_failed) return false;

#pragma omp parallel num_threads(wanted)
    {
        int thread = omp_get_thread_num(), threads = omp_get_num_threads();
        if (threads <= jobs) {
            Team alone = {machine.set, stages + thread, 0, 1, false, machine.uses_bfloat16};
            for (int job = thread; job < jobs; job += threads) run(&alone, job, context);
        } else {
            int job = thread % jobs, members = (int)divide_up(threads - job, jobs);
            Team team = {machine.set, stages + thread, thread / jobs, members, true, machine.uses_bfloat16};
            run(&team, job, context);
        }
    }
    release(&memory);
    return true;
}

Range share_of(const Team *team, Size count) {
    return (Range){count * team->member / team->size, count * (team->member + 1) / team->size};
}

void wait_for(const Team *team) {
    if (team->must_wait) {
#pragma omp barrier
    }
}
