/* The texts of a block of lines: whole lines, or one field of JSON objects. */
#ifndef WK_FORMATS_RECORDS_H
#define WK_FORMATS_RECORDS_H

#include <stdint.h>

/* Names as UTF-8: name i is bytes[edges[i]] up to bytes[edges[i + 1]]. */
typedef struct {
    const uint8_t *bytes;
    const int64_t *edges;
    int32_t count;
} wk_names;

/* Line i is block[edges[i]] up to block[edges[i + 1]], with its line end. Its text is written to
   texts[offsets[i]] up to texts[offsets[i + 1]]; `texts` must be as long as the block. ends[i] becomes
   the place in the block where more fields could go: the object's closing brace, or the line's end.

   With an empty `path` the text is the line. Otherwise it is the string that those keys lead to.

   ends[i] is -1 and the text is empty for a line that is left to the caller's own, slower reader. That
   is any line that is not valid, lacks the string or has one of the `taken` keys at its top level, and
   also a rare valid one: with an escape in a key on the path, or with very deep nesting. */
void wk_record_texts(const uint8_t *block, const int64_t *edges, int64_t count, wk_names path,
                     wk_names taken, uint8_t *texts, int64_t *offsets, int64_t *ends);

#endif
