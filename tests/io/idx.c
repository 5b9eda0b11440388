#include "tests/io/files.h"

static tg_tensor *load(bytes content) {
    return tg_load_idx(ctx, file_of(content));
}

START_TEST(every_idx_type_loads) {
    ASSERT_SAME_BITS(load(BYTES("\0\0\x08\2\0\0\0\1\0\0\0\2\xFF\1")), TENSOR(TG_U8, TG_DIMS(1, 2), 255, 1));
    ASSERT_SAME_BITS(load(BYTES("\0\0\x09\1\0\0\0\2\xFF\1")), TENSOR(TG_I32, TG_DIMS(2), -1, 1));
    ASSERT_SAME_BITS(load(BYTES("\0\0\x0B\1\0\0\0\2\xFF\xFE\1\2")), TENSOR(TG_I32, TG_DIMS(2), -2, 258));
    ASSERT_SAME_BITS(load(BYTES("\0\0\x0C\0\0\1\0\2")), TENSOR(TG_I32, TG_SCALAR, 65538));
    ASSERT_SAME_BITS(load(BYTES("\0\0\x0D\0\x3F\xC0\0\0")), TENSOR(TG_F32, TG_SCALAR, 1.5));
    ASSERT_SAME_BITS(load(BYTES("\0\0\x0E\0\xBF\xF8\0\0\0\0\0\0")), TENSOR(TG_F64, TG_SCALAR, -1.5));
    ASSERT_SHAPE(load(BYTES("\0\0\x08\2\0\0\0\0\0\0\1\0")), TG_DIMS(0, 256));
}
END_TEST

START_TEST(gzip_may_be_joined_padded_or_very_dense) {
    bytes header = BYTES("\0\0\x08\1\0\x10\0\0"), values = repeat("", "\5", 1 << 20, "");
    tg_tensor *expected = tg_full(ctx, TG_U8, TG_DIMS(1 << 20), 5);
    ASSERT_SAME_BITS(load(gzipped(join(header, values))), expected);
    ASSERT_SAME_BITS(load(join(join(gzipped(header), gzipped(values)), BYTES("\0\0\0"))), expected);
}
END_TEST

START_TEST(other_files_are_not_idx) {
    ASSERT_REFUSED(tg_load_idx, BYTES("<html>Not found</html>"), "not an IDX file: it starts with the bytes 3c 68 74");
    ASSERT_REFUSED(tg_load_idx, BYTES("\0\0\x0A\0x"), "not an IDX file");
    ASSERT_REFUSED(tg_load_idx, BYTES("\0\0\0\0x"), "not an IDX file");
}
END_TEST

void add_idx_tests(TCase *tests) {
    tcase_add_test(tests, every_idx_type_loads);
    tcase_add_test(tests, gzip_may_be_joined_padded_or_very_dense);
    tcase_add_test(tests, other_files_are_not_idx);
}
