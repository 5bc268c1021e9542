/* x86-64 with AVX-512 but not VNNI. As with AVX2, int8's integers are held in 16 bits. */
#ifdef __x86_64__
#define SET for_avx512
#define NAME "avx512"
#define IS_SUPPORTED __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw")
#define TARGET __attribute__((target("avx2,fma,avx512f,avx512bw")))
#define LANES 16
#define VECTORS 4
#define INTEGERS_PER_LANE 2
#define WEIGHT_ZERO 0
#define ADD_PRODUCTS(sums, weights, inputs) \
    __asm__("vpmaddwd %2, %1, %%zmm31; vpaddd %%zmm31, %0, %0" : "+v"(sums) : "v"(weights), "v"(inputs) : "xmm31")
#include "routines.h"
#endif
