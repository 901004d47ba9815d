#include "formats/records.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

enum { DEEPEST = 64, OFF_PATH = -1, REPLACEMENT_CHARACTER = 0xFFFD };

typedef struct {
    const uint8_t *at, *end;
    wk_names path, taken;
    uint8_t *text, *text_end; /* text_end is NULL until the text has been found */
} scanner;

static const uint64_t ONES = 0x0101010101010101u, HIGH_BITS = 0x8080808080808080u;

static inline uint64_t has_byte(uint64_t word, uint8_t byte) {
    const uint64_t matched = word ^ ONES * byte;
    return (matched - ONES) & ~matched & HIGH_BITS;
}

/* The size of the well-formed UTF-8 character beyond ASCII that starts at `c`, or 0. */
static inline int wide_character(const uint8_t *c, const uint8_t *end) {
    const int size = *c < 0xC2 || *c > 0xF4 ? 0 : 2 + (*c >= 0xE0) + (*c >= 0xF0);
    if (!size || end - c < size) return 0;
    const int least = *c == 0xE0 ? 0xA0 : *c == 0xF0 ? 0x90 : 0x80;
    const int most = *c == 0xED ? 0x9F : *c == 0xF4 ? 0x8F : 0xBF;
    if (c[1] < least || c[1] > most) return 0;
    for (int i = 2; i < size; i++)
        if ((c[i] & 0xC0) != 0x80) return 0;
    return size;
}

/* Passes valid UTF-8 up to either of two ASCII bytes, or to the end. NULL if it is not valid. */
static inline const uint8_t *pass_text(const uint8_t *at, const uint8_t *end, uint8_t a, uint8_t b) {
    while (at < end) {
        if (*at >= 0x80) {
            const int size = wide_character(at, end);
            if (!size) return NULL;
            at += size;
            continue;
        }
        for (uint64_t word; end - at >= 8; at += 8) {
            memcpy(&word, at, 8);
            if ((word & HIGH_BITS) | has_byte(word, a) | has_byte(word, b)) break;
        }
        for (; at < end && *at < 0x80; at++)
            if (*at == a || *at == b) return at;
    }
    return at;
}

/* The value of the escape \uXXXX at `c`, or -1. */
static int32_t code_unit(const uint8_t *c, const uint8_t *end) {
    if (end - c < 6 || c[0] != '\\' || c[1] != 'u') return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        const unsigned digit = c[i] - (unsigned)'0', letter = (c[i] | 32u) - 'a';
        if (digit > 9 && letter > 5) return -1;
        unit = 16 * unit + (int32_t)(digit <= 9 ? digit : letter + 10);
    }
    return unit;
}

static uint8_t *put_character(uint8_t *out, int32_t point) {
    static const uint8_t LEADS[] = {0, 0xC0, 0xE0, 0xF0};
    const int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *out++ = (uint8_t)(LEADS[more] | point >> 6 * more);
    for (int i = more - 1; i >= 0; i--) *out++ = (uint8_t)(0x80 | (point >> 6 * i & 63));
    return out;
}

/* Passes the escape at the scanner, and gives its character, or -1. */
static int32_t pass_escape(scanner *s) {
    static const char LETTERS[] = "n\"\\/bfrt", MEANINGS[] = "\n\"\\/\b\f\r\t";
    const int32_t unit = code_unit(s->at, s->end);
    if (unit < 0) {
        const char *letter = s->end - s->at < 2 ? NULL : memchr(LETTERS, s->at[1], 8);
        if (!letter) return -1;
        s->at += 2;
        return MEANINGS[letter - LETTERS];
    }
    s->at += 6;
    if (unit >> 11 != 0xD800 >> 11) return unit;
    const int32_t low = code_unit(s->at, s->end);
    if (unit >= 0xDC00 || low < 0xDC00 || low > 0xDFFF) return REPLACEMENT_CHARACTER;
    s->at += 6;
    return 0x10000 + ((unit & 1023) << 10) + (low & 1023);
}

static inline void pass_spaces(scanner *s) {
    while (s->at < s->end && (*s->at == ' ' || *s->at == '\n' || *s->at == '\r' || *s->at == '\t'))
        s->at++;
}

static inline bool take(scanner *s, uint8_t byte) {
    const bool is_next = s->at < s->end && *s->at == byte;
    s->at += is_next;
    return is_next;
}

static inline bool take_mark(scanner *s, uint8_t mark) { return pass_spaces(s), take(s, mark); }

/* From after the opening quotation mark. No escape is shorter than its character. */
static bool pass_string(scanner *s, bool is_text) {
    uint8_t *out = s->text;
    for (;;) {
        const uint8_t *stop = pass_text(s->at, s->end, '"', '\\');
        if (!stop || stop == s->end) return false;
        if (is_text) memcpy(out, s->at, (size_t)(stop - s->at)), out += stop - s->at;
        s->at = stop;
        if (take(s, '"')) break;
        const int32_t point = pass_escape(s);
        if (point < 0) return false;
        if (is_text) out = put_character(out, point);
    }
    if (is_text) s->text_end = out;
    return true;
}

static bool pass_digits(scanner *s) {
    const uint8_t *start = s->at;
    while (s->at < s->end && *s->at >= '0' && *s->at <= '9') s->at++;
    return s->at > start;
}

static bool pass_scalar(scanner *s) {
    /* Python writes the last three, though JSON does not have them. */
    static const char *const WORDS[] = {"null", "true", "false", "NaN", "Infinity", "-Infinity"};
    const uint8_t *start = s->at;
    take(s, '-');
    if (take(s, '0') || pass_digits(s)) {
        if (take(s, '.') && !pass_digits(s)) return false;
        if (!take(s, 'e') && !take(s, 'E')) return true;
        if (!take(s, '+')) take(s, '-');
        return pass_digits(s);
    }
    for (size_t i = 0; i < sizeof WORDS / sizeof *WORDS; i++) {
        const size_t size = strlen(WORDS[i]);
        if ((size_t)(s->end - start) >= size && !memcmp(start, WORDS[i], size))
            return s->at = start + size, true;
    }
    return false;
}

static bool is_name(wk_names names, int32_t i, const uint8_t *key, int64_t size) {
    return names.edges[i + 1] - names.edges[i] == size &&
           !memcmp(names.bytes + names.edges[i], key, (size_t)size);
}

static bool pass_value(scanner *s, int depth, int32_t step);

/* From after the opening brace. `step` counts the keys of the path that led here, or is OFF_PATH. */
static bool pass_object(scanner *s, int depth, int32_t step) {
    if (take_mark(s, '}')) return true;
    do {
        if (!take_mark(s, '"')) return false;
        const uint8_t *key = s->at;
        if (!pass_string(s, false)) return false;
        const int64_t size = s->at - 1 - key;
        const bool is_searched = step != OFF_PATH && step < s->path.count;
        if (is_searched && memchr(key, '\\', (size_t)size)) return false;
        for (int32_t i = 0; !depth && i < s->taken.count; i++)
            if (is_name(s->taken, i, key, size)) return false;
        const bool is_on_path = is_searched && is_name(s->path, step, key, size);
        if (is_on_path) s->text_end = NULL; /* of a repeated key, the last counts */
        if (!take_mark(s, ':') || !pass_value(s, depth + 1, is_on_path ? step + 1 : OFF_PATH))
            return false;
    } while (take_mark(s, ','));
    return take(s, '}');
}

static bool pass_value(scanner *s, int depth, int32_t step) {
    if (depth > DEEPEST) return false;
    if (take_mark(s, '"')) return pass_string(s, step == s->path.count);
    if (take(s, '{')) return pass_object(s, depth, step);
    if (!take(s, '[')) return pass_scalar(s);
    if (take_mark(s, ']')) return true;
    do
        if (!pass_value(s, depth + 1, OFF_PATH)) return false;
    while (take_mark(s, ','));
    return take(s, ']');
}

/* These two give the place for more fields, or NULL. */
static const uint8_t *scan_object(scanner *s) {
    if (!take_mark(s, '{') || !pass_object(s, 0, 0) || !s->text_end) return NULL;
    const uint8_t *brace = s->at - 1;
    pass_spaces(s);
    return s->at == s->end ? brace : NULL;
}

static const uint8_t *scan_line(scanner *s) {
    const uint8_t *end = s->end;
    while (end > s->at && (end[-1] == '\n' || end[-1] == '\r')) end--;
    if (pass_text(s->at, end, 0, 0) != end) return NULL;
    memcpy(s->text, s->at, (size_t)(end - s->at));
    s->text_end = s->text + (end - s->at);
    return end;
}

void wk_record_texts(const uint8_t *block, const int64_t *edges, int64_t count, wk_names path,
                     wk_names taken, uint8_t *texts, int64_t *offsets, int64_t *ends) {
    offsets[0] = 0;
    for (int64_t i = 0; i < count; i++) {
        scanner s = {block + edges[i], block + edges[i + 1], path, taken, texts + offsets[i], NULL};
        const uint8_t *end = path.count ? scan_object(&s) : scan_line(&s);
        ends[i] = end ? end - block : -1;
        offsets[i + 1] = end ? s.text_end - texts : offsets[i];
    }
}
