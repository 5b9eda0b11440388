/* A .npy file loads or is refused, gzipped or not, and what loads survives a save. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tg_context *ctx = open_context();
    write_with_header("\x93NUMPY\x02\x00", 8, 4, data, size);
    tg_tensor *t = load_both_ways(ctx, tg_load_npy);
    if (t) {
        tg_set_memory_limit(ctx, 0);
        REQUIRE(tg_save_npy(t, output_path()) == TG_OK);
        check_same(t, tg_load_npy(ctx, output_path()));
    }
    close_context(ctx);
    return 0;
}
