/* x86-64 with AVX2. Its sums of 8-bit products can overflow, so int8's integers are held in 16 bits. */
#ifdef __x86_64__
#define SET for_avx2
#define NAME "avx2"
#define IS_SUPPORTED __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")
#define TARGET __attribute__((target("avx2,fma")))
#define LANES 8
#define VECTORS 2
#define INTEGERS_PER_LANE 2
#define WEIGHT_ZERO 0
#define ADD_PRODUCTS(sums, weights, inputs) \
    __asm__("vpmaddwd %2, %1, %%ymm15; vpaddd %%ymm15, %0, %0" : "+x"(sums) : "x"(weights), "x"(inputs) : "xmm15")
#include "routines.h"
#endif
