/* The integer primitives of the encoder. Each lane of an `ivec` holds four bytes. */
#ifndef TCHMM_BYTES_H
#define TCHMM_BYTES_H

#include "vector.h"

/* The sums that the registers hold: vectors of outputs, as many as pack into one, by steps. */
#define TILE_VECTORS 4
#if defined(X86) && VECTOR_BYTES < 64 /* sixteen registers */
#define TILE_STEPS 2
#else
#define TILE_STEPS 4
#endif
/* Products are summed in runs of this many words. AVX2 holds a run in 16 bits, which halves its multiplications. */
#define RUN_WORDS 8

PRIMITIVE ivec ivec_splat(int32_t x) { return x - (ivec){0}; }
PRIMITIVE ivec ivec_load(const int32_t *p) { return *(const ivec *)p; }
PRIMITIVE void ivec_store(int32_t *p, ivec x) { *(ivec *)p = x; }

#if defined(X86) && VECTOR_BYTES == 32
PRIMITIVE ivec begin_run(ivec sums) { return (ivec){0}; }
PRIMITIVE ivec end_run(ivec sums, ivec run) { return sums + (ivec)_mm256_madd_epi16((__m256i)run, _mm256_set1_epi16(1)); }
#else
PRIMITIVE ivec begin_run(ivec sums) { return sums; }
PRIMITIVE ivec end_run(ivec sums, ivec run) { return run; }
#endif

/* A run's sums + the dot product of each lane's bytes. Those of x are 0 to 127. */
PRIMITIVE ivec add_byte_products(ivec sums, ivec x, ivec weights) {
#if defined(X86) && VECTOR_BYTES == 64
    /* GCC 12 copies the sums to and fro around the intrinsic. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(x), "v"(weights));
    return sums;
#elif defined(X86) && VECTOR_BYTES == 32
    sums = (ivec)_mm256_add_epi16((__m256i)sums, _mm256_maddubs_epi16((__m256i)x, (__m256i)weights));
    __asm__ volatile("" : "+x"(sums)); /* or GCC reorders a run's additions, and runs out of registers */
    return sums;
#elif defined(X86)
    __m128i w = (__m128i)weights;
    return sums + (ivec)_mm_madd_epi16((__m128i)(x & 0xff00ff), _mm_srai_epi16(_mm_slli_epi16(w, 8), 8))
                + (ivec)_mm_madd_epi16(_mm_srli_epi16((__m128i)x, 8), _mm_srai_epi16(w, 8));
#elif defined(__ARM_FEATURE_DOTPROD) && VECTOR_BYTES == 16
    return vdotq_s32(sums, (int8x16_t)x, (int8x16_t)weights);
#elif defined(__aarch64__) && VECTOR_BYTES == 16
    int8x16_t a = (int8x16_t)x, b = (int8x16_t)weights;
    return vpadalq_s16(sums, vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b)));
#else
    for (int byte = 0; byte < 4; byte++) sums += (x >> 8 * byte & 0xff) * (((weights >> 8 * byte & 0xff) ^ 128) - 128);
    return sums;
#endif
}

#endif
