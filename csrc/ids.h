/* An encoded corpus is an array of int32: ids of distinct tokens, and one mark after each sentence. */
#ifndef WK_IDS_H
#define WK_IDS_H

enum { WK_SENTENCE_END = -1, WK_PARAGRAPH_END = -2, WK_DOCUMENT_END = -3 };

#endif
