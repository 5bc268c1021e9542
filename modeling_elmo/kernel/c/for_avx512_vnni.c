/* x86-64 with AVX-512 and VNNI, which multiplies and sums four 8-bit integers in each lane. */
#ifdef __x86_64__
#define SET for_avx512_vnni
#define NAME "avx512-vnni"
#define IS_SUPPORTED __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni")
#define TARGET __attribute__((target("avx2,fma,avx512f,avx512bw,avx512vnni")))
#define LANES 16
#define VECTORS 4
#define INTEGERS_PER_LANE 4
#define WEIGHT_ZERO 128 /* one factor must be unsigned */
#define ADD_PRODUCTS(sums, weights, inputs) __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(inputs))
#include "routines.h"
#endif
