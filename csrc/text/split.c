#include "text/split.h"

#include "ids.h"

#if !defined(WK_PORTABLE) && (defined(__SSE2__) || defined(_M_X64))
#define USE_SSE2
#include <emmintrin.h>
#elif !defined(WK_PORTABLE) && defined(__aarch64__) && !defined(__AARCH64EB__)
#define USE_NEON
#include <arm_neon.h>
#endif

enum { SPANS = 256 };

/* One bit for each of 64 bytes. A newline is also a space. */
typedef struct {
    uint64_t spaces, newlines;
} byte_classes;

#if defined(USE_SSE2)
static inline __m128i are(__m128i bytes, char byte) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte)); }

static inline byte_classes classify(const uint8_t *text) {
    byte_classes classes = {0, 0};
    for (int i = 0; i < 64; i += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(text + i));
        __m128i newlines = are(bytes, '\n'), blanks = _mm_or_si128(are(bytes, ' '), are(bytes, '\t'));
        __m128i spaces = _mm_or_si128(blanks, _mm_or_si128(newlines, are(bytes, '\r')));
        classes.spaces |= (uint64_t)_mm_movemask_epi8(spaces) << i;
        classes.newlines |= (uint64_t)_mm_movemask_epi8(newlines) << i;
    }
    return classes;
}
#elif defined(USE_NEON)
static inline uint8x16_t are(uint8x16_t bytes, uint8_t byte) { return vceqq_u8(bytes, vdupq_n_u8(byte)); }

static inline uint64_t bits_of(uint8x16_t flags) {
    uint8x16_t bits = vandq_u8(flags, vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201u)));
    return vaddv_u8(vget_low_u8(bits)) | (uint64_t)vaddv_u8(vget_high_u8(bits)) << 8;
}

static inline byte_classes classify(const uint8_t *text) {
    byte_classes classes = {0, 0};
    for (int i = 0; i < 64; i += 16) {
        uint8x16_t bytes = vld1q_u8(text + i);
        uint8x16_t newlines = are(bytes, '\n'), blanks = vorrq_u8(are(bytes, ' '), are(bytes, '\t'));
        classes.spaces |= bits_of(vorrq_u8(blanks, vorrq_u8(newlines, are(bytes, '\r')))) << i;
        classes.newlines |= bits_of(newlines) << i;
    }
    return classes;
}
#else
static inline byte_classes classify(const uint8_t *text) {
    byte_classes classes = {0, 0};
    for (int i = 0; i < 64; i++) {
        uint64_t space = (text[i] == ' ') | (text[i] == '\t') | (text[i] == '\r') | (text[i] == '\n');
        classes.spaces |= space << i;
        classes.newlines |= (uint64_t)(text[i] == '\n') << i;
    }
    return classes;
}
#endif

static inline int count_bits(uint64_t bits) {
    bits -= (bits >> 1) & 0x5555555555555555u;
    bits = (bits & 0x3333333333333333u) + ((bits >> 2) & 0x3333333333333333u);
    return (int)((((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0Fu) * 0x0101010101010101u) >> 56);
}

static inline int lowest_bit(uint64_t bits) {
#if defined(__GNUC__)
    return __builtin_ctzll(bits);
#else
    return count_bits(~bits & (bits - 1));
#endif
}

/* Writes the position of each set bit, and returns how many. It always writes a multiple of 16:
 * a loop that stopped at the last bit would be mispredicted every time. */
static inline int list_bits(uint64_t bits, int64_t base, int64_t *positions) {
    int count = count_bits(bits);
    for (; bits; positions += 16)
        for (int i = 0; i < 16; i++, bits &= bits - 1)
            positions[i] = base + lowest_bit(bits | (uint64_t)1 << 63);
    return count;
}

int64_t wk_split(const wk_table *known, wk_table *table, const uint8_t *text, int64_t length,
                 int32_t *ids) {
    int64_t starts[SPANS + 80], ends[SPANS + 80], written = 0;
    int started = 0, ended = 0;
    uint64_t last_space = 1, last_newline = 0;
    /* The byte at `length` is a space, which ends the last span. A newline is a span by itself. */
    for (int64_t base = 0; base <= length; base += 64) {
        byte_classes is = classify(text + base);
        uint64_t after_space = is.spaces << 1 | last_space;
        uint64_t after_newline = is.newlines << 1 | last_newline;
        last_space = is.spaces >> 63;
        last_newline = is.newlines >> 63;
        started += list_bits((~is.spaces & after_space) | is.newlines, base, starts + started);
        ended += list_bits((is.spaces & ~after_space) | after_newline, base, ends + ended);
        if (ended < SPANS - 32 && base + 64 <= length) continue;

        for (int i = 0; i < ended; i++)
            if (text[starts[i]] == '\n') starts[i] = WK_SENTENCE_END;
        if (!wk_table_intern(known, table, text, starts, ends, ended, ids + written)) return -1;
        written += ended;
        if (started > ended) starts[0] = starts[ended];
        started -= ended;
        ended = 0;
    }
    return written;
}
