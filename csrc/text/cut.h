/* From a chunk of text, which lies between spaces, to its tokens. */
#ifndef WK_TEXT_CUT_H
#define WK_TEXT_CUT_H

#include "text/table.h"

enum { WK_LONGEST_CHUNK = 4096 };

typedef enum {
    WK_AS_IT_IS, /* only separators cut a chunk */
    WK_WORDS,    /* the "words" tokenizer; it must agree with the pattern in data/tokenizers.py */
    WK_WORDPIECE /* BERT's tokenizer */
} wk_rule;

/* What a byte does. The caller must cut a chunk that has a special one. WK_WORDS and WK_WORDPIECE
 * know only ASCII, so for them all other bytes are special. */
enum { WK_ORDINARY, WK_SEPARATOR, WK_SPECIAL };

typedef struct {
    wk_rule rule;
    uint8_t roles[256];
    const wk_table *pieces; /* this and the rest are WordPiece's */
    bool lower_case;
    int32_t longest_word; /* a longer one is unknown */
} wk_tokenizer;

/* Token i is text[starts[i]] up to text[ends[i]]. The text has `size` bytes so far. */
typedef struct {
    uint8_t *text;
    int64_t *starts, *ends;
    int64_t size, count;
} wk_tokens;

/* False for a chunk that is past WK_LONGEST_CHUNK or has a special byte. */
bool wk_can_cut(const wk_tokenizer *tokenizer, const uint8_t *chunk, int64_t size);

/* Appends the tokens of such a chunk. There must be room for `size` more of them, and for
 * 3 * size + WK_KEY_PADDING more bytes. A word that WordPiece cannot spell is an empty token. */
void wk_cut(const wk_tokenizer *tokenizer, const uint8_t *chunk, int64_t size, wk_tokens *tokens);

#endif
