/* Primitives on LANES doubles, which take two registers, and on a truth value for each. */
#ifndef TCHMM_CELLS_H
#define TCHMM_CELLS_H

#include "vector.h"

#if VECTOR_BYTES
#define PARTS 2
typedef double dvec __attribute__((vector_size(VECTOR_BYTES), aligned(8)));
typedef uint64_t dbits __attribute__((vector_size(VECTOR_BYTES), aligned(8)));
#define LOWEST_BIT(x) __builtin_ctzll(x)
#else
#define PARTS 1
typedef double dvec;
typedef uint64_t dbits;
static inline int LOWEST_BIT(uint64_t x) { int n = 0; while (!(x >> n & 1)) n++; return n; }
#endif
#define HALF (LANES / PARTS)
#define INDEXED(i) p[places[i]]

PRIMITIVE dbits bits_of(dvec x) { dbits bits; memcpy(&bits, &x, sizeof x); return bits; }
PRIMITIVE dvec with_bits(dbits bits) { dvec x; memcpy(&x, &bits, sizeof x); return x; }

#if defined(X86) && VECTOR_BYTES == 64
typedef __mmask8 dmask;
#define COMPARE(a, b, predicate, plain) _mm512_cmp_pd_mask(a, b, predicate)
#define CHOOSE(m, yes, no) _mm512_mask_blend_pd(m, no, yes)
#define FLAGS(m) (m)
#define HAS_BIT(x, n) _mm512_test_epi64_mask((__m512i)(x), _mm512_set1_epi64(1LL << (n)))
#define COUNT(x, m) _mm512_mask_add_pd(x, m, x, _mm512_set1_pd(1.0))
#else
typedef dbits dmask;
#if defined(X86) && VECTOR_BYTES == 32
#define COMPARE(a, b, predicate, plain) ((dmask)_mm256_cmp_pd(a, b, predicate))
#define CHOOSE(m, yes, no) _mm256_blendv_pd(no, yes, (dvec)(m))
#elif VECTOR_BYTES
#define COMPARE(a, b, predicate, plain) ((dmask)(plain))
#define CHOOSE(m, yes, no) SELECT(dvec, dmask, m, yes, no)
#else
#define COMPARE(a, b, predicate, plain) (0 - (dmask)(plain))
#define CHOOSE(m, yes, no) ((m) ? (yes) : (no))
#endif
#define HAS_BIT(x, n) (bits_of(x) << (63 - (n))) /* only the top bit is set, which is all that FLAGS reads */
#define COUNT(x, m) ((x) + with_bits((m) & bits_of(1.0 - (dvec){0})))
#if defined(X86)
#define FLAGS(m) X86(movemask_pd)((dvec)(m))
#else
PRIMITIVE unsigned FLAGS(dmask m) {
    unsigned flags = 0;
    for (int lane = 0; lane < HALF; lane++) flags |= (unsigned)(((uint64_t *)&m)[lane] >> 63) << lane;
    return flags;
}
#endif
#endif

#if defined(X86)
#define LARGER(a, b) X86(max_pd)(a, b)
#define SMALLER(a, b) X86(min_pd)(a, b)
#elif defined(__aarch64__) && VECTOR_BYTES == 16
#define LARGER(a, b) vmaxnmq_f64(a, b)
#define SMALLER(a, b) vminnmq_f64(a, b)
#else
#define LARGER(a, b) CHOOSE(COMPARE(a, b, 0, a > b), a, b)
#define SMALLER(a, b) CHOOSE(COMPARE(a, b, 0, a < b), a, b)
#endif

typedef struct { dvec part[PARTS]; } cells;
typedef struct { dmask part[PARTS]; } lanes;
#if LANES > 8
typedef uint16_t lane_flags;
#else
typedef uint8_t lane_flags;
#endif

#define A a.part[h]
#define B b.part[h]
#define M m.part[h]
#define BY_HALVES(type, name, parameters, value) \
    PRIMITIVE type name parameters { type r; for (int h = 0; h < PARTS; h++) r.part[h] = (value); return r; }

BY_HALVES(cells, splat, (double x), x - (dvec){0})
BY_HALVES(cells, splat_bits, (uint64_t x), with_bits(x - (dbits){0}))
BY_HALVES(cells, load, (const double *p), *(const dvec *)(p + h * HALF))
BY_HALVES(cells, gather, (const double *p, const int32_t *places), (dvec){HALF_THE_LANES(INDEXED, h * HALF)})
BY_HALVES(cells, gather_floats, (const float *p, const int32_t *places),
          (dvec){HALF_THE_LANES(INDEXED, h * HALF)})
BY_HALVES(cells, plus, (cells a, cells b), A + B)
BY_HALVES(cells, minus, (cells a, cells b), A - B)
BY_HALVES(cells, times, (cells a, cells b), A * B)
BY_HALVES(cells, larger, (cells a, cells b), LARGER(A, B))
BY_HALVES(cells, smaller, (cells a, cells b), SMALLER(A, B))
BY_HALVES(cells, choose, (lanes m, cells a, cells b), CHOOSE(M, A, B))
BY_HALVES(cells, counted, (cells a, lanes m), COUNT(A, M))
BY_HALVES(cells, bits_up, (cells a, int n), with_bits(bits_of(A) << n))
BY_HALVES(cells, bits_down_into, (cells a, int n, cells b), with_bits(bits_of(A) >> n | bits_of(B)))
BY_HALVES(lanes, above, (cells a, cells b), COMPARE(A, B, _CMP_GT_OQ, A > B))
BY_HALVES(lanes, at_most, (cells a, cells b), COMPARE(A, B, _CMP_LE_OQ, A <= B))
BY_HALVES(lanes, neither_nan, (cells a, cells b), COMPARE(A, B, _CMP_ORD_Q, (A == A) & (B == B)))
BY_HALVES(lanes, both, (lanes a, lanes b), A & B)
BY_HALVES(lanes, with_bit, (cells a, int n), HAS_BIT(A, n))

PRIMITIVE void store(double *p, cells a) { for (int h = 0; h < PARTS; h++) *(dvec *)(p + h * HALF) = A; }

PRIMITIVE cells widen(vec x) {
#if defined(X86) && VECTOR_BYTES == 64
    return (cells){{_mm512_cvtps_pd(_mm512_castps512_ps256(x)), _mm512_cvtps_pd(_mm512_extractf32x8_ps(x, 1))}};
#elif defined(X86) && VECTOR_BYTES == 32
    return (cells){{_mm256_cvtps_pd(_mm256_castps256_ps128(x)), _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1))}};
#else
    cells r;
    for (int lane = 0; lane < LANES; lane++) ((double *)&r)[lane] = ((float *)&x)[lane];
    return r;
#endif
}

/* p[places] and then p[places + 1], in half the loads of two gathers. */
PRIMITIVE void gather_twice(const double *p, const int32_t *places, double *out) {
#if defined(X86) && VECTOR_BYTES >= 32
    for (int h = 0; h < PARTS; h++, places += HALF) {
        dvec pairs[2];
        for (int k = 0; k < 2; k++) {
            __m256d low = _mm256_loadu2_m128d(p + places[k + 2], p + places[k]);
#if VECTOR_BYTES == 64
            pairs[k] = _mm512_insertf64x4(_mm512_castpd256_pd512(low),
                                          _mm256_loadu2_m128d(p + places[k + 6], p + places[k + 4]), 1);
#else
            pairs[k] = low;
#endif
        }
        *(dvec *)(out + h * HALF) = X86(unpacklo_pd)(pairs[0], pairs[1]);
        *(dvec *)(out + LANES + h * HALF) = X86(unpackhi_pd)(pairs[0], pairs[1]);
    }
#else
    store(out, gather(p, places));
    store(out + LANES, gather(p + 1, places));
#endif
}

/* p[places], from a table of LOOKUP_SIZE values that fits a few registers. */
#define LOOKUP_SIZE 32
PRIMITIVE cells look_up(const float *p, const int32_t *places) {
#if defined(X86) && VECTOR_BYTES == 64
    return widen(_mm512_permutex2var_ps(vec_load(p), _mm512_loadu_si512(places), vec_load(p + 16)));
#elif defined(X86) && VECTOR_BYTES == 32
    __m256i at = _mm256_loadu_si256((const __m256i *)places);
    vec odd = (vec)_mm256_slli_epi32(at, 28), part[4];
    for (int k = 0; k < 4; k++) part[k] = _mm256_permutevar8x32_ps(vec_load(p + 8 * k), at);
    return widen(_mm256_blendv_ps(_mm256_blendv_ps(part[0], part[1], odd), _mm256_blendv_ps(part[2], part[3], odd),
                                  (vec)_mm256_slli_epi32(at, 27)));
#else
    return gather_floats(p, places);
#endif
}

PRIMITIVE cells look_up_doubles(const double *p, const int32_t *places) {
#if defined(X86) && VECTOR_BYTES == 64
    cells r, low = load(p), high = load(p + 16);
    for (int h = 0; h < PARTS; h++) {
        __m512i at = _mm512_cvtepi32_epi64(_mm256_loadu_si256((const __m256i *)places + h));
        r.part[h] = CHOOSE(HAS_BIT(at, 4), _mm512_permutex2var_pd(high.part[0], at, high.part[1]),
                           _mm512_permutex2var_pd(low.part[0], at, low.part[1]));
    }
    return r;
#else
    return gather(p, places);
#endif
}

PRIMITIVE unsigned flags_of(lanes m) {
#if defined(X86) && VECTOR_BYTES == 64
    return _mm512_kunpackb(m.part[1], m.part[0]);
#else
    return FLAGS(m.part[0]) | FLAGS(m.part[PARTS - 1]) << (LANES - HALF);
#endif
}

PRIMITIVE int any_lane(lanes m) { return FLAGS(m.part[0] | m.part[PARTS - 1]) != 0; }

PRIMITIVE double largest(cells a) {
    dvec x = LARGER(a.part[0], a.part[PARTS - 1]);
#if defined(X86) && VECTOR_BYTES == 64
    return _mm512_reduce_max_pd(x);
#else
    double most = ((double *)&x)[0];
    for (int lane = 1; lane < HALF; lane++) most = ((double *)&x)[lane] > most ? ((double *)&x)[lane] : most;
    return most;
#endif
}

PRIMITIVE double total_of(cells a) {
    dvec x = PARTS > 1 ? a.part[0] + a.part[PARTS - 1] : a.part[0];
#if defined(X86) && VECTOR_BYTES == 64
    return _mm512_reduce_add_pd(x);
#else
    double total = ((double *)&x)[0];
    for (int lane = 1; lane < HALF; lane++) total += ((double *)&x)[lane];
    return total;
#endif
}

#undef A
#undef B
#undef M
#endif
