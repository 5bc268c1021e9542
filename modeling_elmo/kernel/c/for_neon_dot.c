/* 64-bit Arm with the instruction that multiplies and sums four 8-bit integers in each lane. */
#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

#define SET for_neon_dot
#define NAME "neon-dot"
#define IS_SUPPORTED getauxval(AT_HWCAP) & HWCAP_ASIMDDP
#ifdef __clang__
#define TARGET __attribute__((target("dotprod")))
#else
#define TARGET __attribute__((target("arch=armv8.2-a+dotprod")))
#endif
#define LANES 4
#define VECTORS 4
#define INTEGERS_PER_LANE 4
#define WEIGHT_ZERO 0
#define ADD_PRODUCTS(sums, weights, inputs) \
    __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(weights), "w"(inputs))
#include "routines.h"
#endif
