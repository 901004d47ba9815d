/* Cutting text into chunks at the bytes that every tokenizer takes for spaces: " \t\r\n". */
#ifndef WK_TEXT_SPLIT_H
#define WK_TEXT_SPLIT_H

#include "text/table.h"

enum { WK_TEXT_PADDING = 64 + WK_KEY_PADDING };

/* Writes the id of each chunk, as wk_table_intern gives it, and WK_SENTENCE_END for each '\n': at most
 * `length` numbers. Returns how many, or -1 when memory runs out. WK_TEXT_PADDING spaces must follow
 * the text. */
int64_t wk_split(const wk_table *known, wk_table *table, const uint8_t *text, int64_t length,
                 int32_t *ids);

#endif
