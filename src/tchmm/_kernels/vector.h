/* Vector primitives. `vec` holds LANES floats, as many as the compiler's target allows.
 * Without vector extensions (or with TCHMM_PLAIN_FLOAT) it is a float. */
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

#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define PRIMITIVE static inline __attribute__((always_inline))
/* Kernels pass constants to `cdef inline` functions to get unrolled copies, so those must inline. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))
#else
#define PRIMITIVE static inline
#endif

#if VECTOR_BYTES
#define LANES (VECTOR_BYTES / 4)
typedef float vec __attribute__((vector_size(VECTOR_BYTES), aligned(4)));
typedef int32_t ivec __attribute__((vector_size(VECTOR_BYTES), aligned(4)));
#define CONVERT(x, type) __builtin_convertvector(x, type)
#define SELECT(type, mask_type, mask, yes, no) ((type)((mask_type)(no) ^ (((mask_type)(yes) ^ (mask_type)(no)) & (mask_type)(mask))))
#else
#define LANES 1
typedef float vec;
typedef int32_t ivec;
#define CONVERT(x, type) ((type)(x))
#define SELECT(type, mask_type, mask, yes, no) ((mask) ? (yes) : (no))
#endif

/* LIST_n(f, i) is f(i), f(i + 1), ... */
#define LIST_1(f, i) f(i)
#define LIST_2(f, i) LIST_1(f, i), LIST_1(f, i + 1)
#define LIST_4(f, i) LIST_2(f, i), LIST_2(f, i + 2)
#define LIST_8(f, i) LIST_4(f, i), LIST_4(f, i + 4)
#define LIST_16(f, i) LIST_8(f, i), LIST_8(f, i + 8)
#if LANES == 16
#define EACH_LANE LIST_16
#define HALF_THE_LANES LIST_8
#elif LANES == 8
#define EACH_LANE LIST_8
#define HALF_THE_LANES LIST_4
#elif LANES == 4
#define EACH_LANE LIST_4
#define HALF_THE_LANES LIST_2
#else
#define EACH_LANE LIST_1
#define HALF_THE_LANES LIST_1
#endif
#define STRIDED(i) p[(i) * step]
#define ZIPPED(i) (i) / 2 + (i) % 2 * LANES
#if LANES == 1
#define ZIP(a, b, first) (a)
#elif defined(__clang__)
#define ZIP(a, b, first) __builtin_shufflevector(a, b, EACH_LANE(ZIPPED, first))
#else
#define ZIP(a, b, first) __builtin_shuffle(a, b, (ivec){EACH_LANE(ZIPPED, first)})
#endif

PRIMITIVE vec vec_splat(float x) { return x - (vec){0}; }
PRIMITIVE vec vec_load(const float *p) { return *(const vec *)p; }
PRIMITIVE void vec_store(float *p, vec x) { *(vec *)p = x; }
PRIMITIVE vec vec_gather(const float *p, ptrdiff_t step) { (void)step; return (vec){EACH_LANE(STRIDED, 0)}; }
PRIMITIVE ivec vec_bits(vec x) { ivec bits; memcpy(&bits, &x, sizeof x); return bits; }
PRIMITIVE vec vec_from_bits(ivec bits) { vec x; memcpy(&x, &bits, sizeof x); return x; }
PRIMITIVE vec vec_from_ints(ivec x) { return CONVERT(x, vec); }

/* out[i] = vec_gather(p + i, step) for i < LANES, by shuffles in place of single loads. */
PRIMITIVE void vec_transpose(const float *p, ptrdiff_t step, vec *out) {
    vec rows[LANES], zipped[LANES + 1];
    for (int i = 0; i < LANES; i++) rows[i] = vec_load(p + i * step);
    for (int size = 1; size < LANES; size *= 2) {
        for (int i = 0; i < LANES / 2; i++) {
            zipped[2 * i] = ZIP(rows[i], rows[i + LANES / 2], 0);
            zipped[2 * i + 1] = ZIP(rows[i], rows[i + LANES / 2], LANES);
        }
        for (int i = 0; i < LANES; i++) rows[i] = zipped[i];
    }
    for (int i = 0; i < LANES; i++) out[i] = rows[i];
}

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

#if defined(X86)
PRIMITIVE vec vec_max(vec a, vec b) { return X86(max_ps)(a, b); }
PRIMITIVE vec vec_min(vec a, vec b) { return X86(min_ps)(a, b); }
#elif defined(__aarch64__) && VECTOR_BYTES == 16
PRIMITIVE vec vec_max(vec a, vec b) { return vmaxnmq_f32(a, b); }
PRIMITIVE vec vec_min(vec a, vec b) { return vminnmq_f32(a, b); }
#else
PRIMITIVE vec vec_max(vec a, vec b) { return vec_if_greater(a, b, a, b); }
PRIMITIVE vec vec_min(vec a, vec b) { return vec_if_greater(b, a, a, b); }
#endif

#endif
