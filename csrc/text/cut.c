#include "text/cut.h"

#include <string.h>

static inline bool is_digit(uint8_t byte) { return (uint8_t)(byte - '0') < 10; }
static inline bool is_letter(uint8_t byte) { return (uint8_t)((byte | 32) - 'a') < 26; }
static inline bool is_alphanumeric(uint8_t byte) { return is_digit(byte) | is_letter(byte); }

/* Writes bytes after the last token, without making them a token yet. */
static inline void spell(wk_tokens *tokens, int64_t at, const uint8_t *bytes, int64_t size, bool lower) {
    uint8_t *to = tokens->text + tokens->size + at;
    for (int64_t i = 0; i < size; i++) to[i] = bytes[i] | (lower & is_letter(bytes[i])) << 5;
}

static inline void keep(wk_tokens *tokens, int64_t size) {
    tokens->starts[tokens->count] = tokens->size;
    tokens->ends[tokens->count++] = tokens->size += size;
}

/* The end of the word that starts at `at`. Some punctuation between alphanumerics is part of it. */
static int64_t end_of_word(const uint8_t *text, int64_t at, int64_t size) {
    for (;;) {
        while (at < size && is_alphanumeric(text[at])) at++;
        int64_t next = at + 1;
        if (next >= size) return at;
        while (text[at] == '_' && next + 1 < size && text[next] == '_') next++;
        const bool joins = text[at] == '_'    ? is_alphanumeric(text[next])
                           : text[at] == '\'' ? is_letter(text[next])
                                              : (text[at] == '.' || text[at] == ',') &&
                                                    is_digit(text[at - 1]) && is_digit(text[next]);
        if (!joins) return at;
        at = next;
    }
}

/* WordPiece (Wu et al. 2016) takes the longest known start of what is left, again and again. Each
 * piece but the first is spelt after "##". If none is known, the whole word is one unknown token. */
static void add_pieces(const wk_tokenizer *tokenizer, const uint8_t *word, int64_t size,
                       wk_tokens *tokens) {
    const wk_tokens before = *tokens;
    for (int64_t start = 0, length; start < size; start += length) {
        const int64_t mark = start ? 2 : 0;
        length = size > tokenizer->longest_word ? 0 : size - start;
        spell(tokens, 0, (const uint8_t *)"##", mark, false);
        spell(tokens, mark, word + start, length, tokenizer->lower_case);
        while (length && wk_table_find(tokenizer->pieces, tokens->text + tokens->size, mark + length) < 0)
            length--;
        if (!length) {
            *tokens = before;
            keep(tokens, 0);
            return;
        }
        keep(tokens, mark + length);
    }
}

bool wk_can_cut(const wk_tokenizer *tokenizer, const uint8_t *chunk, int64_t size) {
    uint8_t roles = 0;
    for (int64_t i = 0; i < size; i++) roles |= tokenizer->roles[chunk[i]];
    return size <= WK_LONGEST_CHUNK && !(roles & WK_SPECIAL);
}

void wk_cut(const wk_tokenizer *tokenizer, const uint8_t *chunk, int64_t size, wk_tokens *tokens) {
    const wk_rule rule = tokenizer->rule;
    for (int64_t start = 0, end; start < size; start = end) {
        const bool is_word = is_alphanumeric(chunk[start]);
        end = start + 1;
        if (rule == WK_WORDS ? !is_word : tokenizer->roles[chunk[start]] == WK_SEPARATOR) continue;
        if (rule == WK_WORDPIECE) { /* to BERT, each mark of punctuation is a word */
            while (is_word && end < size && is_alphanumeric(chunk[end])) end++;
            add_pieces(tokenizer, chunk + start, end - start, tokens);
            continue;
        }
        if (rule == WK_WORDS) end = end_of_word(chunk, start, size);
        else while (end < size && tokenizer->roles[chunk[end]] != WK_SEPARATOR) end++;
        spell(tokens, 0, chunk + start, end - start, rule == WK_WORDS);
        keep(tokens, end - start);
    }
}
