/* Included once for each instruction set and type of weight: makes their table of kernels. */
#include "kernels/block.h"
#include "kernels/documents.h"
#include "kernels/hot_rows.h"

#define FOR_ANY_WEIGHT                                                                             \
    .train_chunk = train_chunk, .train_block = train_block, .train_documents = train_documents,    \
    .merge_hot_rows = merge_hot_rows

#ifdef WK_FIXED_POINT
const wk_kernels KERNEL_TABLE(fixed) = {FOR_ANY_WEIGHT};
#else

#include "kernels/classifier.h"
#include "kernels/contrastive.h"
#include "kernels/glove.h"
#include "kernels/inference.h"
#include "kernels/merge.h"

const wk_kernels KERNEL_TABLE(kernels) = {
    FOR_ANY_WEIGHT,
    .fit_document = fit_document,
    .train_glove = train_glove,
    .train_classifier = train_classifier,
    .train_encoder = train_encoder,
    .find_spectrum = find_spectrum,
    .add_copy = add_copy,
    .damp_change = damp_change,
    .merge_local_rows = merge_local_rows,
};
#endif
