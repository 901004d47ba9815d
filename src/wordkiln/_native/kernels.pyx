# distutils: sources = csrc/dispatch.c csrc/noise.c csrc/schedule.c csrc/windows.c csrc/isa/scalar.c csrc/isa/sse2.c csrc/isa/avx2.c csrc/isa/avx512.c csrc/isa/neon.c csrc/fixed_point.c csrc/isa/scalar_fixed.c csrc/isa/sse2_fixed.c csrc/isa/avx2_fixed.c csrc/isa/avx512_fixed.c csrc/isa/neon_fixed.c
"""The training kernels. Each call names its instruction set (see runtime/cpu.py)."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcmp, memcpy, memset

import numpy as np


cdef extern from "kernels.h" nogil:
    enum: LINE_FLOATS

    ctypedef struct wk_tally:
        double loss
        double count

    ctypedef struct wk_kernels:
        void (*train_chunk)(const void *, const void *, wk_tally *) noexcept nogil
        void (*train_block)(const void *, const void *, wk_tally *) noexcept nogil
        void (*train_documents)(const void *, const void *, const void *, wk_tally *) noexcept nogil
        void (*fit_document)(const void *, const void *, float *, float **) noexcept nogil
        void (*train_glove)(const void *, wk_tally *) noexcept nogil
        void (*train_classifier)(const void *, wk_tally *) noexcept nogil
        void (*train_encoder)(const void *, int, int, int) noexcept nogil
        void (*find_spectrum)(const float *, int32_t, float *, const void *) noexcept nogil
        float (*add_copy)(float *, const float *, const void *) noexcept nogil
        void (*damp_change)(float *, int32_t, float, float, float, const void *) noexcept nogil
        void (*merge_local_rows)(const void *, const void *) noexcept nogil
        void (*merge_hot_rows)(void *, const void *, void *, int32_t, int32_t) noexcept nogil

    const wk_kernels *wk_kernels_for(const char *)
    const wk_kernels *wk_fixed_kernels_for(const char *)


cdef const wk_kernels *kernels_for(str instruction_set) except NULL:
    cdef const wk_kernels *kernels = wk_kernels_for(instruction_set.encode())
    if kernels == NULL:
        raise ValueError(f"this processor cannot run {instruction_set}")
    return kernels


cdef const wk_kernels *fixed_kernels_for(str instruction_set) except NULL:
    kernels_for(instruction_set)
    return wk_fixed_kernels_for(instruction_set.encode())


cdef int require(bint condition, str what) except -1:
    if not condition:
        raise ValueError(f"bad argument for a kernel: {what}")
    return 0


def can_run(str instruction_set):
    return wk_kernels_for(instruction_set.encode()) != NULL


include "fixed_point.pxi"
include "windows.pxi"
include "changes.pxi"
include "merge.pxi"
include "schedule.pxi"
include "word2vec.pxi"
include "doc2vec.pxi"
include "glove.pxi"
include "classifier.pxi"
include "contrastive.pxi"
