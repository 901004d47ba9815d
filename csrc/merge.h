/* Training in several places at once, on copies of rows, and merging what the copies learned. */
#ifndef WK_MERGE_H
#define WK_MERGE_H

#include <stdint.h>

/* A job's own copies of some rows of a matrix, which it trains in their place. There are two uses.

   Hot rows, which threads would otherwise take from each other's caches all the time, are copied
   before the job. Or else, `on_demand`, the matrix is only read, and every row is copied when the
   job first needs it. */
typedef struct {
    void *rows;       /* of the matrix's type */
    int32_t *slots;   /* by row: the number of its local row, from 1, or 0 */
    int32_t *origins; /* [0] is the number of local rows, and [n] the row that local row n is of */
    int on_demand;
} wk_local_rows;

enum { WK_DIRECTIONS = 16 };

/* The principal directions of the rows that a matrix is multiplied with. Its loss curves in
   proportion to their variances (about zero). The last variance is that of any other direction. */
typedef struct {
    int32_t width, stride;
    float *directions; /* WK_DIRECTIONS rows, each of length 1 or 0 */
    float *variances;  /* WK_DIRECTIONS + 1 */
} wk_spectrum;

/* What a merge knows of one row while it works. */
typedef struct {
    float *sum;           /* the first of its local rows, in which their changes are collected */
    float squares;        /* see add_copy */
    int16_t copies, left; /* how many local rows it has, and how many are still to come */
} wk_merging_row;

/* Merges the local rows of several jobs into the matrix. Calls for different parts may run side by
   side, and the result does not depend on the number of parts. */
typedef struct {
    float *matrix;
    const wk_local_rows *jobs;
    int32_t n_jobs, part, parts;
    const float *curvatures; /* by row, for each word of the text */
    float exposure;          /* the learning rate, times the words of all the jobs */
    float least_curvature;   /* the learning rate, times the curvature that one example brings */
    wk_merging_row *rows;    /* scratch, which is zero between calls */
} wk_merge_job;

#endif
