// The x86 intrinsics that stay intrinsics in the bitcode.
#include <math.h>
#include <stdio.h>
#include <x86intrin.h>

#define SHOW(value) show(#value, (__m128i)(value))
#define PRINT(value) printf("%s %lld\n", #value, (long long)(value))

static volatile long long words[] = {
    0x7fff8000ff0100fe, 0x0123456789abcdef, 0x80008000007f7f80, 0xfedcba9800000005, 3, 0, 16, 64, -1, 1,
};
static volatile double numbers[] = {2.5, -3.5, 0.0, -0.0, NAN, 1e30, -1e30, 2147483647.5, 2.5, 2.5};

static void show(const char *name, __m128i value) {
    printf("%s %016llx %016llx\n", name, value[1], value[0]);
}

static void integers(__m128i a, __m128i b) {
    int count = b[0] & 127;
    PRINT(_mm_movemask_epi8(a));
    SHOW(_mm_packs_epi16(a, b)), SHOW(_mm_packs_epi32(a, b)), SHOW(_mm_packus_epi16(a, b));
    SHOW(_mm_avg_epu8(a, b)), SHOW(_mm_avg_epu16(a, b)), SHOW(_mm_sad_epu8(a, b));
    SHOW(_mm_mulhi_epi16(a, b)), SHOW(_mm_mulhi_epu16(a, b)), SHOW(_mm_madd_epi16(a, b));
    SHOW(_mm_adds_epi8(a, b)), SHOW(_mm_subs_epu16(a, b)), SHOW(_mm_mul_epu32(a, b));
    SHOW(_mm_sll_epi16(a, b)), SHOW(_mm_srl_epi32(a, b)), SHOW(_mm_sra_epi16(a, b)), SHOW(_mm_sll_epi64(a, b));
    SHOW(_mm_slli_epi32(a, count)), SHOW(_mm_srli_epi64(a, count)), SHOW(_mm_srai_epi32(a, count));
    unsigned long long sum;
    unsigned difference;
    PRINT(_addcarry_u64(a[1], a[0], b[0], &sum)), PRINT(sum);
    PRINT(_subborrow_u32(a[1], a[0], b[0], &difference)), PRINT(difference);
}

__attribute__((target("sse4.1,pclmul"))) static void later_extensions(__m128i a, __m128i b) {
    SHOW(_mm_shuffle_epi8(a, b)), SHOW(_mm_blendv_epi8(a, b, a ^ b));
    SHOW(_mm_clmulepi64_si128(a, b, 0x01)), SHOW(_mm_clmulepi64_si128(a, b, 0x10));
}

static void floats(__m128d a, __m128d b) {
    __m128 x = _mm_cvtpd_ps(a), y = _mm_movelh_ps(_mm_cvtpd_ps(b), x);
    SHOW(x), SHOW(_mm_cvtsd_ss(y, a)), PRINT(_mm_movemask_pd(a)), PRINT(_mm_movemask_ps(y));
    SHOW(_mm_min_pd(a, b)), SHOW(_mm_max_sd(a, b)), SHOW(_mm_max_ps(x, y)), SHOW(_mm_min_ss(y, x));
    SHOW(_mm_cmpeq_sd(a, b)), SHOW(_mm_cmpnlt_sd(a, b)), SHOW(_mm_cmple_ss(y, x)), SHOW(_mm_cmpord_ss(y, x));
    SHOW(_mm_cmpneq_pd(a, b)), SHOW(_mm_cmpunord_ps(x, y));
    PRINT(_mm_comieq_sd(a, b)), PRINT(_mm_ucomineq_sd(a, b)), PRINT(_mm_comilt_ss(x, y)), PRINT(_mm_ucomige_ss(x, y));
    SHOW(_mm_cvtpd_epi32(a)), SHOW(_mm_cvttpd_epi32(a)), SHOW(_mm_cvtps_epi32(y)), SHOW(_mm_cvttps_epi32(y));
    PRINT(_mm_cvtsd_si32(a)), PRINT(_mm_cvttsd_si64(a)), PRINT(_mm_cvtss_si64(x)), PRINT(_mm_cvttss_si32(x));
    SHOW(__builtin_elementwise_minimum(a, b)), SHOW(__builtin_elementwise_maximum(a, b));
}

int main(void) {
    for (int i = 0; i < 9; i++) {
        for (int j = 0; j < 9; j++) {
            __m128i a = {words[i], words[i + 1]}, b = {words[j], words[j + 1]};
            integers(a, b);
            later_extensions(a, b);
            floats((__m128d){numbers[i], numbers[i + 1]}, (__m128d){numbers[j], numbers[j + 1]});
        }
    }
    return 0;
}
