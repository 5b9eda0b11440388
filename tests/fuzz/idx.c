/* An IDX file loads or is refused, gzipped or not. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tg_context *ctx = open_context();
    write_input(NULL, 0, data, size);
    tg_tensor *t = load_both_ways(ctx, tg_load_idx);
    if (t && data[0] == 0) REQUIRE(tg_shape(t).count == data[3] && (size_t)tg_numel(t) < size);
    close_context(ctx);
    return 0;
}
