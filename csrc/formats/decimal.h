/* float32 to and from decimal text, whatever the locale. */
#ifndef WK_DECIMAL_H
#define WK_DECIMAL_H

enum { WK_LONGEST_FLOAT = 16 }; /* -0.0000123456789 */

/* Reads the number at `text`, correctly rounded; one too large becomes infinity. Returns where it
 * ends, or NULL if there is none. */
const char *wk_parse_float(const char *text, const char *end, float *value);

/* Writes a short decimal that reads back as the finite `value`, also by way of a double. It always
 * holds a point or an exponent. Returns where it ends. */
char *wk_format_float(float value, char *text);

#endif
