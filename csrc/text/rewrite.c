#include "text/rewrite.h"

#include "ids.h"
#include "platform.h"

enum { AHEAD = 24 };

int64_t wk_expand(wk_chunks table, const int32_t *chunks, int64_t count, int64_t known,
                  const int32_t *added, int64_t n_added, int32_t *ids, int64_t capacity) {
    int64_t written = 0;
    for (int64_t i = 0; i < count; i++) {
        int32_t chunk = chunks[i];
        const uint32_t later = (uint32_t)chunks[i + AHEAD < count ? i + AHEAD : i];
        prefetch_to_read(table.meanings + (later < table.n_meanings ? later : 0));
        if (chunk >= known) {
            if (chunk - known >= n_added) return -1;
            chunk = added[chunk - known];
        }
        if (chunk >= table.n_meanings) return -1;
        const wk_meaning meaning = chunk < 0 ? (wk_meaning){chunk, -1} : table.meanings[chunk];
        int32_t *to = ids + (written < capacity ? written : capacity);
        to[0] = meaning.first, to[1] = meaning.second; /* both always, which spares a branch */
        written += (chunk < 0 || meaning.first >= 0) + (meaning.second >= 0);
        if (meaning.second >= -1) continue;
        for (const int32_t *rest = table.lists + (-2 - meaning.second); *rest >= 0; written++)
            ids[written < capacity ? written : capacity] = *rest++;
    }
    return written;
}

int64_t wk_tally(const int32_t *ids, int64_t count, int64_t *counts, int64_t n_types,
                 wk_tally_state *state, int32_t *tidy, int32_t *empty) {
    int64_t written = 0;
    int32_t held = state->held;
    for (int64_t i = 0; i < count; i++) {
        int32_t id = ids[i];
        if (id >= n_types || id < WK_DOCUMENT_END) return -1;
        if (id >= 0) {
            if (held < 0) tidy[written++] = held;
            held = WK_IN_SENTENCE;
            tidy[written++] = id;
            counts[id]++;
            continue;
        }
        if (id == WK_DOCUMENT_END) {
            if (held == WK_DOCUMENT_END || held == WK_NOTHING_YET)
                empty[state->n_empty++] = (int32_t)state->documents;
            state->documents++;
        }
        if (held == WK_IN_SENTENCE) {
            held = id;
        } else if (held < 0) {
            held = held == WK_DOCUMENT_END || id == WK_DOCUMENT_END ? WK_DOCUMENT_END
                                                                    : WK_PARAGRAPH_END;
        }
    }
    state->held = held;
    return written;
}

int64_t wk_renumber(int32_t *ids, int64_t count, int32_t *numbers, int64_t n_types, int32_t next) {
    for (int64_t i = 0; i < count; i++) {
        int32_t id = ids[i];
        if (id < 0) continue;
        if (id >= n_types) return -1;
        if (numbers[id] < 0) numbers[id] = next++;
        ids[i] = numbers[id];
    }
    return next;
}
