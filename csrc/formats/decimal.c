#include "formats/decimal.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_POWER = -66, MOST_POWER = 56, DECISIVE_DIGITS = 120 };

static const double POWERS[MOST_POWER - LEAST_POWER + 1] = {
    1e-66, 1e-65, 1e-64, 1e-63, 1e-62, 1e-61, 1e-60, 1e-59, 1e-58, 1e-57, 1e-56, 1e-55, 1e-54,
    1e-53, 1e-52, 1e-51, 1e-50, 1e-49, 1e-48, 1e-47, 1e-46, 1e-45, 1e-44, 1e-43, 1e-42, 1e-41,
    1e-40, 1e-39, 1e-38, 1e-37, 1e-36, 1e-35, 1e-34, 1e-33, 1e-32, 1e-31, 1e-30, 1e-29, 1e-28,
    1e-27, 1e-26, 1e-25, 1e-24, 1e-23, 1e-22, 1e-21, 1e-20, 1e-19, 1e-18, 1e-17, 1e-16, 1e-15,
    1e-14, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1e0,
    1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17,
    1e18, 1e19, 1e20, 1e21, 1e22, 1e23, 1e24, 1e25, 1e26, 1e27, 1e28, 1e29, 1e30, 1e31, 1e32, 1e33,
    1e34, 1e35, 1e36, 1e37, 1e38, 1e39, 1e40, 1e41, 1e42, 1e43, 1e44, 1e45, 1e46, 1e47, 1e48, 1e49,
    1e50, 1e51, 1e52, 1e53, 1e54, 1e55, 1e56};

static double power_of_ten(int64_t exponent) { return POWERS[exponent - LEAST_POWER]; }

static int is_digit(char c) { return c >= '0' && c <= '9'; }

/* The digits times 10^exponent, by strtof. It gets no decimal point, so the locale cannot matter. */
static float round_exactly(const char *digits, const char *end, int64_t exponent) {
    char plain[DECISIVE_DIGITS + 32];
    int kept = 0, rest_is_nonzero = 0;
    for (; digits < end; digits++) {
        if (*digits == '.' || (*digits == '0' && !kept)) continue;
        if (kept < DECISIVE_DIGITS) {
            plain[kept++] = *digits;
        } else {
            rest_is_nonzero |= *digits != '0';
            exponent++;
        }
    }
    if (!kept || exponent < -1000) return 0;
    if (exponent > 1000) return INFINITY;
    snprintf(plain + kept, 32, "%de%d", rest_is_nonzero, (int)exponent - 1);
    return strtof(plain, NULL);
}

/* Whether a double that is a few units off rounds to the same normal float as the true value: it
 * does unless the 29 bits that a float drops are close to one half. */
static int rounds_safely(double estimate) {
    uint64_t bits;
    memcpy(&bits, &estimate, sizeof bits);
    return (bits & 0x1FFFFFFF) - (0x10000000 - 8) > 16 && estimate >= FLT_MIN && estimate <= FLT_MAX;
}

const char *wk_parse_float(const char *text, const char *end, float *value) {
    if (text == end) return NULL;
    uint32_t negative = *text == '-', bits;
    text += negative | (*text == '+');
    const char *first = text;
    uint64_t mantissa = 0;
    for (; text < end && is_digit(*text); text++) mantissa = 10 * mantissa + (*text - '0');
    int64_t digits = text - first, exponent = 0;
    if (text < end && *text == '.') {
        const char *fraction = ++text;
        for (; text < end && is_digit(*text); text++) mantissa = 10 * mantissa + (*text - '0');
        exponent = fraction - text;
        digits -= exponent;
    }
    if (!digits) return NULL;
    const char *last = text;
    if (text < end && (*text | 0x20) == 'e') {
        int64_t written = 0, sign = ++text < end && *text == '-' ? -1 : 1;
        text += text < end && (*text == '-' || *text == '+');
        if (text == end || !is_digit(*text)) return NULL;
        for (; text < end && is_digit(*text); text++)
            if (written < INT64_MAX / 100) written = 10 * written + (*text - '0');
        exponent += sign * written;
    }
    int in_range = digits <= 19 && exponent >= LEAST_POWER && exponent <= MOST_POWER;
    double estimate = in_range ? (double)mantissa * power_of_ten(exponent) : 0;
    float size = rounds_safely(estimate) ? (float)estimate : round_exactly(first, last, exponent);
    memcpy(&bits, &size, sizeof bits);
    bits |= negative << 31; /* signs are random, so a branch would be mispredicted */
    memcpy(value, &bits, sizeof bits);
    return text;
}

/* Few digits that, times 10^*exponent, lie well inside the interval that rounds to `bits`. */
static uint64_t short_digits(uint32_t bits, int *exponent) {
    int biased = (int)(bits >> 23), binary = (biased ? biased : 1) - 150;
    double mantissa = (bits & 0x7FFFFF) | (biased ? 0x800000 : 0), step;
    uint64_t step_bits = (uint64_t)(binary + 1023) << 52;
    memcpy(&step, &step_bits, sizeof step);
    /* 1233 / 4096 is log10(2): the step from one float to the next becomes 10 to 100 units. */
    *exponent = (binary * 1233 + 4096 * 100) / 4096 - 101;
    step *= power_of_ten(-*exponent);
    double below = mantissa == 0x800000 && biased > 1 ? 0.25 : 0.5, margin = 1e-4;
    int64_t low = (int64_t)((mantissa - below) * step + margin); /* low < digits <= high */
    int64_t high = (int64_t)((mantissa + 0.5) * step - margin), unit = 1;
    for (; high / 10 > low / 10; ++*exponent) {
        low /= 10;
        high /= 10;
        unit *= 10;
    }
    int64_t nearest = (int64_t)(mantissa * step / (double)unit + 0.5);
    return (uint64_t)(nearest <= low ? low + 1 : nearest > high ? high : nearest);
}

/* Writes the last `count` digits of `number`, with zeros in front. Returns the digits left over. */
static uint64_t put_digits(char *text, int count, uint64_t number) {
    for (; count--; number /= 10) text[count] = (char)('0' + number % 10);
    return number;
}

char *wk_format_float(float value, char *text) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    *text = '-';
    text += bits >> 31;
    bits &= 0x7FFFFFFF;
    int exponent = 0, count = 1;
    uint64_t digits = bits ? short_digits(bits, &exponent) : 0;
    for (uint64_t bound = 10; digits >= bound; bound *= 10) count++;
    int whole = count + exponent; /* the digits before the point */
    if (exponent < -13 || whole < -4 || whole > 9) {
        text[0] = (char)('0' + put_digits(text + 2, count - 1, digits));
        text[1] = '.';
        text += count > 1 ? count + 1 : 1;
        *text++ = 'e';
        *text++ = whole > 0 ? '+' : '-';
        put_digits(text, 2, (uint64_t)abs(whole - 1));
        return text + 2;
    }
    for (; exponent >= 0; exponent--) digits *= 10;
    whole = whole > 0 ? whole : 1;
    put_digits(text, whole, put_digits(text + whole + 1, -exponent, digits));
    text[whole] = '.';
    return text + whole + 1 - exponent;
}
