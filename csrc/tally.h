#ifndef WK_TALLY_H
#define WK_TALLY_H

/* What a kernel reports: a summed loss, and the number of examples behind it. */
typedef struct {
    double loss, count;
} wk_tally;

#endif
