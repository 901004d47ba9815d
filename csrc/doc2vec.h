/* The jobs of the doc2vec kernels (Le and Mikolov 2014). Each comes with a wk_chunk_job, whose
   architecture says which model it is: skip-gram stands for PV-DBOW, and CBOW for PV-DM. */
#ifndef WK_DOC2VEC_H
#define WK_DOC2VEC_H

#include "word2vec.h"

/* The documents of a sample. Its sentence s belongs to those in the rows tag_rows[tag_starts[s]]
   up to tag_rows[tag_starts[s + 1]]. */
typedef struct {
    void *documents;
    const int64_t *tag_starts;
    const int32_t *tag_rows;
    int32_t most_parts; /* of a hidden row: 2 * window, and the most tags that a sentence has */
    void *parts;        /* room for WK_CBOW_LANES * most_parts addresses */
} wk_documents_job;

enum { WK_DOCUMENT_SCRATCH_ROWS = 2 * WK_CBOW_LANES }; /* in the wk_chunk_job, for either kernel */

#endif
