/* Merging a thread's local copies of hot rows, which are the rows that every example writes to.

   They go back while other threads train on. The thread's change d and the others' change e show how
   far the two learned the same thing, and the row moves by (d + e) / agreement, where

       agreement = max(1, |d + e|^2 / (|d|^2 + |e|^2))

   is 1 for unrelated changes and 2 for equal ones. */
#pragma once

#include "kernels/rows.h"

/* `originals` has the local rows as they began. Both are overwritten. */
static void merge_hot_rows(void *matrix, const wk_local_rows *local_rows, void *originals, int32_t width,
                           int32_t stride) {
    weight *const rows = matrix;
    for (ptrdiff_t n = 1; n <= local_rows->origins[0]; n++) {
        weight *own = (weight *)local_rows->rows + n * stride, *others = (weight *)originals + n * stride;
        weight *shared = rows + (ptrdiff_t)local_rows->origins[n] * stride;
        if (n + 4 <= local_rows->origins[0])
            prefetch_row(rows + (ptrdiff_t)local_rows->origins[n + 4] * stride, width);
        add_row(own, others, -1, width);
        const float own_size = dot_rows(own, own, width);
        if (own_size == 0) continue;
        add_row(others, shared, -1, width); /* which is -e */
        const float apart = own_size + dot_rows(others, others, width);
        const float together = apart - 2 * dot_rows(own, others, width);
        const float share = together > apart ? apart / together : 1;
        scale_row(own, share, width);
        add_row(own, others, 1 - share, width);
        add_row(shared, own, 1, width);
    }
}
