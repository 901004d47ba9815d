// sources: csrc/formats/records.c
/* Lines of JSON, some of them damaged. A whole one gives its text, and none is read past its end. */
#include "formats/records.h"
#include "fuzzing.h"

static const char *const LINES[] = {
    "{\"id\":[1,-2.5e+3,null,{}],\"a\":{\"b\":\"caf\\u00e9 \\ud83d\\ude00\"}}\n",
    " { \"a\" : { \"c\" : \"\\\\\" , \"b\" : \"caf\xc3\xa9 \xf0\x9f\x98\x80\" } , \"x\" : NaN }\r\n",
};
static const char TEXT[] = "caf\xc3\xa9 \xf0\x9f\x98\x80", STRAY[] = "\"\\{}[],:u0-e\n\0\xc3\xed\xf0\xff";

static void one_round(void) {
    const int count = 1 + below(8);
    uint8_t drawn[1024];
    int64_t *edges = ZEROS(int64_t, count + 1), *offsets = ZEROS(int64_t, count + 1);
    int64_t *ends = ZEROS(int64_t, count), *damage = ZEROS(int64_t, count);
    for (int i = 0; i < count; i++) {
        const char *line = LINES[below(2)];
        int size = (int)strlen(line);
        memcpy(drawn + edges[i], line, (size_t)size);
        for (int left = damage[i] = below(4); left > 0; left--) {
            if (below(3)) drawn[edges[i] + below(size)] = (uint8_t)STRAY[below(sizeof STRAY - 1)];
            else size = 1 + below(size);
        }
        edges[i + 1] = edges[i] + size;
    }
    uint8_t *block = ZEROS(uint8_t, edges[count]), *texts = ZEROS(uint8_t, edges[count]);
    memcpy(block, drawn, (size_t)edges[count]);
    const int64_t name_edges[] = {0, 1, 2};
    const wk_names path = {(const uint8_t *)"ab", name_edges, 2 * below(2)};
    const wk_names taken = {(const uint8_t *)"u", name_edges, below(2)};
    wk_record_texts(block, edges, count, path, taken, texts, offsets, ends);
    for (int i = 0; i < count; i++) {
        const int64_t size = offsets[i + 1] - offsets[i];
        CHECK(size >= 0 && size <= edges[i + 1] - edges[i]);
        CHECK(ends[i] < 0 ? damage[i] && !size : ends[i] >= edges[i] && ends[i] <= edges[i + 1]);
        if (path.count && ends[i] >= 0) CHECK(block[ends[i]] == '}');
        if (path.count && !damage[i])
            CHECK(size == sizeof TEXT - 1 && !memcmp(texts + offsets[i], TEXT, (size_t)size));
    }
}
