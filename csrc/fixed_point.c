#include "fixed_point.h"

#include <math.h>
#include <string.h>

#include "platform.h"

/* Rows go through a buffer, a line of floats at a time, since the two forms overlap. */
enum { ONE = 1 << WK_FRACTION_BITS, PIECE = LINE_FLOATS };

static char *row_of(wk_rows rows, int64_t n) {
    return (char *)rows.start + n * rows.stride * (int64_t)sizeof(float);
}

static float one_in(wk_rows rows) { return (float)(ONE >> rows.headroom); }

static const uint32_t MARK = 0x7FC16B17; /* a NaN that no arithmetic gives */

static char *mark_of(wk_rows rows) { return row_of(rows, 1) - sizeof MARK; }

bool wk_is_marked(wk_rows rows) { return !memcmp(mark_of(rows), &MARK, sizeof MARK); }

bool wk_fits_fixed_point(wk_rows rows) {
    const float whole_numbers = 3 << 22; /* the last bit of a float of this size is worth 1 */
    const float one = one_in(rows);
    int misfits = 0;
    for (int64_t n = 0; n < rows.count && !misfits; n++) {
        const float *row = (const float *)row_of(rows, n);
        for (int32_t i = 0; i < rows.stride; i++) {
            const float units = row[i] * one;
            misfits |= (units + whole_numbers - whole_numbers != units) | (fabsf(units) > INT16_MAX);
        }
    }
    return !misfits;
}

void wk_to_fixed_point(wk_rows rows) {
    const float one = one_in(rows);
    for (int64_t n = 0; n < rows.count; n++) {
        char *row = row_of(rows, n);
        for (int32_t at = 0; at < rows.stride; at += PIECE) {
            float floats[PIECE];
            int16_t integers[PIECE];
            memcpy(floats, row + at * sizeof *floats, sizeof floats);
            for (int i = 0; i < PIECE; i++) integers[i] = (int16_t)(floats[i] * one + copysignf(0.5f, floats[i]));
            memcpy(row + at * sizeof *integers, integers, sizeof integers);
        }
        memset(row + rows.stride * sizeof(int16_t), 0, rows.stride * sizeof(int16_t));
    }
    if (rows.stride > LINE_FLOATS) memcpy(mark_of(rows), &MARK, sizeof MARK);
}

void wk_to_floats(wk_rows rows) {
    const float unit = 1 / one_in(rows);
    for (int64_t n = 0; n < rows.count; n++) {
        char *row = row_of(rows, n);
        for (int32_t at = rows.stride - PIECE; at >= 0; at -= PIECE) {
            float floats[PIECE];
            int16_t integers[PIECE];
            memcpy(integers, row + at * sizeof *integers, sizeof integers);
            for (int i = 0; i < PIECE; i++) floats[i] = integers[i] * unit;
            memcpy(row + at * sizeof *floats, floats, sizeof floats);
        }
    }
}

float wk_largest_fixed_point(wk_rows rows) {
    int16_t lowest = 0, highest = 0;
    for (int64_t n = 0; n < rows.count; n++) {
        const int16_t *row = (const int16_t *)row_of(rows, n);
        for (int32_t i = 0; i < rows.stride; i++) {
            lowest = row[i] < lowest ? row[i] : lowest;
            highest = row[i] > highest ? row[i] : highest;
        }
    }
    return fmaxf(highest, -lowest) / ONE;
}

bool wk_stay_in_fixed_point(const wk_rows pair[2], bool check) {
    bool stays = true;
    for (int side = 0; side < 2 && stays; side++)
        stays = wk_is_marked(pair[side]) && !(check && wk_largest_fixed_point(pair[side]) > WK_NEAR_LIMIT);
    for (int side = 0; side < 2 && !stays; side++)
        if (wk_is_marked(pair[side])) wk_to_floats(pair[side]);
    return stays;
}
