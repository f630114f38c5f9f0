/* Vector primitives. `vec` holds LANES floats and `dvec` DLANES doubles, as wide as the compiler's
 * target allows. Without vector extensions (or with TCHMM_PLAIN_FLOAT) they are a float and a double. */
#ifndef TCHMM_VECTOR_H
#define TCHMM_VECTOR_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if !defined(__GNUC__) || defined(TCHMM_PLAIN_FLOAT)
#define VECTOR_BYTES 0
#elif defined(TCHMM_VECTOR_BYTES) /* lets any machine test the widest lanes */
#define VECTOR_BYTES TCHMM_VECTOR_BYTES
#elif defined(__AVX512F__)
#define VECTOR_BYTES 64
#define X86(name) _mm512_##name
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define X86(name) _mm256_##name
#elif defined(__SSE2__)
#define VECTOR_BYTES 16
#define X86(name) _mm_##name
#else
#define VECTOR_BYTES 16
#endif

#if defined(X86)
#include <immintrin.h>
#elif defined(__aarch64__) && VECTOR_BYTES == 16
#include <arm_neon.h>
#endif

#if VECTOR_BYTES
#define PRIMITIVE static inline __attribute__((always_inline))
/* Kernels pass constants to `cdef inline` functions to get unrolled copies, so those must inline. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))
#define LANES (VECTOR_BYTES / 4)
#define DLANES (VECTOR_BYTES / 8)
typedef float vec __attribute__((vector_size(VECTOR_BYTES), aligned(4)));
typedef double dvec __attribute__((vector_size(VECTOR_BYTES), aligned(8)));
typedef int32_t ivec __attribute__((vector_size(VECTOR_BYTES), aligned(4)));
typedef int64_t dmask __attribute__((vector_size(VECTOR_BYTES), aligned(8)));
typedef int32_t half_ivec __attribute__((vector_size(VECTOR_BYTES / 2), aligned(4)));
#define CONVERT(x, type) __builtin_convertvector(x, type)
#define SELECT(type, mask_type, mask, yes, no) ((type)((mask_type)(no) ^ (((mask_type)(yes) ^ (mask_type)(no)) & (mask_type)(mask))))
#else
#define PRIMITIVE static inline
#define LANES 1
#define DLANES 1
typedef float vec;
typedef double dvec;
typedef int32_t ivec;
typedef int32_t half_ivec;
#define CONVERT(x, type) ((type)(x))
#define SELECT(type, mask_type, mask, yes, no) ((mask) ? (yes) : (no))
#endif

#define LANES_1(p, i, step) p[(i) * (step)]
#define LANES_2(p, i, step) LANES_1(p, i, step), LANES_1(p, i + 1, step)
#define LANES_4(p, i, step) LANES_2(p, i, step), LANES_2(p, i + 2, step)
#define LANES_8(p, i, step) LANES_4(p, i, step), LANES_4(p, i + 4, step)
#define LANES_16(p, i, step) LANES_8(p, i, step), LANES_8(p, i + 8, step)
#if LANES == 16
#define EACH_LANE LANES_16
#define EACH_DLANE LANES_8
#elif LANES == 8
#define EACH_LANE LANES_8
#define EACH_DLANE LANES_4
#elif LANES == 4
#define EACH_LANE LANES_4
#define EACH_DLANE LANES_2
#else
#define EACH_LANE LANES_1
#define EACH_DLANE LANES_1
#endif

PRIMITIVE vec vec_splat(float x) { return x - (vec){0}; }
PRIMITIVE vec vec_load(const float *p) { return *(const vec *)p; }
PRIMITIVE void vec_store(float *p, vec x) { *(vec *)p = x; }
PRIMITIVE vec vec_gather(const float *p, ptrdiff_t step) { (void)step; return (vec){EACH_LANE(p, 0, step)}; }
PRIMITIVE ivec vec_bits(vec x) { ivec bits; memcpy(&bits, &x, sizeof x); return bits; }
PRIMITIVE vec vec_from_bits(ivec bits) { vec x; memcpy(&x, &bits, sizeof x); return x; }
PRIMITIVE vec vec_from_ints(ivec x) { return CONVERT(x, vec); }

PRIMITIVE dvec dvec_splat(double x) { return x - (dvec){0}; }
PRIMITIVE dvec dvec_load(const double *p) { return *(const dvec *)p; }
PRIMITIVE dvec dvec_gather(const double *p, ptrdiff_t step) { (void)step; return (dvec){EACH_DLANE(p, 0, step)}; }
PRIMITIVE dvec dvec_gather_floats(const float *p, ptrdiff_t step) { (void)step; return (dvec){EACH_DLANE(p, 0, step)}; }
PRIMITIVE void dvec_store_ints(int32_t *p, dvec x) { *(half_ivec *)p = CONVERT(x, half_ivec); }

PRIMITIVE float vec_sum(vec x) {
#if defined(X86) && VECTOR_BYTES == 64
    return _mm512_reduce_add_ps(x);
#elif defined(X86) && VECTOR_BYTES == 32
    __m128 half = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
#else
    float total = 0;
    for (int lane = 0; lane < LANES; lane++) total += ((float *)&x)[lane];
    return total;
#endif
}

/* a > b ? yes : no, lane by lane */
PRIMITIVE vec vec_if_greater(vec a, vec b, vec yes, vec no) { return SELECT(vec, ivec, a > b, yes, no); }
PRIMITIVE dvec dvec_if_greater(dvec a, dvec b, dvec yes, dvec no) {
#if defined(X86) && VECTOR_BYTES == 64
    return _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_GT_OQ), no, yes);
#elif defined(X86) && VECTOR_BYTES == 32
    return _mm256_blendv_pd(no, yes, _mm256_cmp_pd(a, b, _CMP_GT_OQ));
#else
    return SELECT(dvec, dmask, a > b, yes, no);
#endif
}

#if defined(X86)
PRIMITIVE vec vec_max(vec a, vec b) { return X86(max_ps)(a, b); }
PRIMITIVE vec vec_min(vec a, vec b) { return X86(min_ps)(a, b); }
PRIMITIVE dvec dvec_max(dvec a, dvec b) { return X86(max_pd)(a, b); }
#elif defined(__aarch64__) && VECTOR_BYTES == 16
PRIMITIVE vec vec_max(vec a, vec b) { return vmaxnmq_f32(a, b); }
PRIMITIVE vec vec_min(vec a, vec b) { return vminnmq_f32(a, b); }
PRIMITIVE dvec dvec_max(dvec a, dvec b) { return vmaxnmq_f64(a, b); }
#else
PRIMITIVE vec vec_max(vec a, vec b) { return vec_if_greater(a, b, a, b); }
PRIMITIVE vec vec_min(vec a, vec b) { return vec_if_greater(b, a, a, b); }
PRIMITIVE dvec dvec_max(dvec a, dvec b) { return dvec_if_greater(a, b, a, b); }
#endif

#endif
