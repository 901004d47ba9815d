/* A copy of a matrix in bytes, whose products with a query rule out most rows. */
#ifndef WK_SKETCH_H
#define WK_SKETCH_H

#include <stdint.h>

enum { WK_SKETCH_RUN = 16 }; /* rows of codes, and queries, are padded with zeros to a multiple */

/* Rounds each row times scales[row] to codes[row] * steps[row], with codes from -127 to 127.
 * The numbers must be finite, and a row's scale 0 if it is too short to have an inverse. */
void wk_sketch(const float *matrix, int64_t rows, int64_t width, const float *scales,
               int8_t *codes, int64_t stride, float *steps);

/* The product of each row of codes with the query. It must fit 32 bits. */
void wk_sketch_products(const int8_t *codes, int64_t rows, int64_t stride, const int16_t *query,
                        float *products);

#endif
