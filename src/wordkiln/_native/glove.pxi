cdef extern from "glove.h" nogil:
    enum: WK_ROW_STATE
    ctypedef struct wk_cell:
        pass
    ctypedef struct wk_glove_job:
        const wk_cell *cells
        int64_t count
        float *words
        float *contexts
        int64_t rows, stride
        int width, adagrad
        float rate, log_x_max, exponent
        const int32_t *stop


def train_glove(
    str instruction_set,
    const int32_t[:, ::1] cells,
    float[:, ::1] words,
    float[:, ::1] contexts,
    int width,
    bint adagrad,
    float rate,
    float log_x_max,
    float exponent,
    const int32_t[::1] stop,
):
    """Train one block. The cells come from `counting.deal_cells`, and their rows are trusted."""
    cdef const wk_kernels *kernels = kernels_for(instruction_set)
    cdef wk_tally tally = wk_tally(0, 0)
    cdef wk_glove_job job
    require(cells.shape[1] * 4 == sizeof(wk_cell), "cells")
    require(words.shape[0] == contexts.shape[0] and words.shape[1] == contexts.shape[1], "matrices")
    require(0 < width <= words.shape[1] - WK_ROW_STATE and words.shape[1] % 16 == 0, "width")
    job.cells, job.count = <const wk_cell *>&cells[0, 0], cells.shape[0]
    job.words, job.contexts = &words[0, 0], &contexts[0, 0]
    job.rows, job.stride, job.width = words.shape[0], words.shape[1], width
    job.adagrad, job.rate, job.log_x_max, job.exponent = adagrad, rate, log_x_max, exponent
    job.stop = &stop[0]
    with nogil:
        kernels.train_glove(&job, &tally)
    return tally.loss, tally.count
