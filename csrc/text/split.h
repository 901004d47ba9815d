/* Cutting text into chunks at ASCII whitespace, and ASCII chunks into words. */
#ifndef WK_TEXT_SPLIT_H
#define WK_TEXT_SPLIT_H

#include "text/table.h"

enum { WK_TEXT_PADDING = 64 + WK_KEY_PADDING };

/* Writes the id of each chunk, and WK_SENTENCE_END for each '\n': at most `length` numbers. Returns
 * how many, or -1 when memory runs out. WK_TEXT_PADDING spaces must follow the text. */
int64_t wk_split(wk_table *table, const uint8_t *text, int64_t length, int32_t *ids);

/* The same by wk_table_intern_beside, unless `known` is NULL. */
int64_t wk_split_beside(const wk_table *known, wk_table *added, const uint8_t *text, int64_t length,
                        int32_t *ids);

/* Makes each line end one '\n': "\r\n" becomes " \n", and any other '\r' becomes '\n'. */
void wk_unify_line_ends(uint8_t *text, int64_t length);

bool wk_is_ascii(const uint8_t *text, int64_t length);

/* The "words" tokenizer on ASCII: copies `length` bytes in lower case, with a space for each that
 * is in no word. It must agree with the pattern in data/tokenizers.py. */
void wk_ascii_words(const uint8_t *text, int64_t length, uint8_t *words);

#endif
