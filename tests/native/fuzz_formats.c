// sources: csrc/formats/decimal.c csrc/formats/rows.c csrc/search/subwords.c
/* Writes random rows, reads them back, then damages them and reads again. Buffers have their exact
 * size, so that the sanitizers see any access past an end. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/decimal.h"
#include "formats/rows.h"
#include "search/subwords.h"

#define CHECK(condition) \
    if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()

enum { ROWS = 3, WIDEST = 5 };

static uint32_t draw(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*state >> 32);
}

/* Returns how many rows were read into `matrix`, or -1. */
static int64_t read_rows(const char *bytes, int64_t size, int64_t width, int binary, float *matrix) {
    char *data = malloc(size ? size : 1), *keys = malloc(size + 1);
    wk_row rows[ROWS];
    int64_t used, lines;
    int bad;
    memcpy(data, bytes, size);
    int64_t count = binary ? wk_find_records(data, size, width, rows, ROWS, &bad)
                           : wk_find_lines(data, size, '\n', 1, rows, ROWS, &used, &lines);
    int64_t failed = binary ? wk_copy_records(data, rows, count, width, matrix)
                            : wk_parse_lines(data, rows, count, width, matrix);
    if (failed < 0) CHECK(wk_join_keys(data, rows, count, keys) <= size);
    int64_t ngrams = wk_ngram_rows((uint8_t *)data, size, 1, 3, 1, NULL);
    int32_t *buckets = malloc(4 * ngrams + 1);
    CHECK(wk_ngram_rows((uint8_t *)data, size, 1, 3, 97, buckets) == ngrams);
    free(buckets), free(keys), free(data);
    return failed < 0 ? count : -1;
}

static void compare_with_strtof(uint64_t *state) {
    char text[256];
    uint32_t bits = draw(state) % 0x7F7FFFFF;
    float value;
    memcpy(&value, &bits, 4);
    double halfway = ((double)value + nextafterf(value, INFINITY)) / 2;
    int size = snprintf(text, sizeof text, "%.*e", draw(state) % (bits & 1 ? 20 : 150), halfway);
    CHECK(wk_parse_float(text, text + size, &value) == text + size && value == strtof(text, NULL));
}

int main(int argc, char **argv) {
    static const char keys[] = "a\ncaf\xc3\xa9\n7\n", likely[] = "0123456789.eE+- \t\r\n";
    uint64_t state = 1;
    for (long left = argc > 1 ? atol(argv[1]) : 10000; left > 0; left--) {
        int64_t width = 1 + draw(&state) % WIDEST;
        int binary = draw(&state) % 4 == 0;
        float written[ROWS * WIDEST], read[ROWS * WIDEST];
        for (int i = 0; i < ROWS * width; i++) {
            uint32_t bits = draw(&state);
            memcpy(written + i, &bits, 4);
            if (!isfinite(written[i])) written[i] = 0;
            char number[WK_LONGEST_FLOAT + 1];
            *wk_format_float(written[i], number) = 0;
            CHECK((float)strtod(number, NULL) == written[i]);
        }
        char *file = malloc(strlen(keys) + ROWS * width * (WK_LONGEST_FLOAT + 1));
        int64_t size = wk_write_rows(keys, strlen(keys), written, ROWS, width, binary, file);
        CHECK(read_rows(file, size, width, binary, read) == ROWS);
        CHECK(!memcmp(read, written, 4 * ROWS * width));
        for (int changes = draw(&state) % 12; changes > 0; changes--) {
            uint32_t at = draw(&state) % size, pick = draw(&state);
            file[at] = pick % 4 ? likely[pick / 4 % sizeof likely] : (char)(pick >> 8);
        }
        size -= draw(&state) % 2 ? draw(&state) % (size + 1) : 0;
        width = 1 + draw(&state) % WIDEST;
        read_rows(file, size, width, draw(&state) % 2, read);
        free(file);
        compare_with_strtof(&state);
    }
    return 0;
}
