/* Making, viewing, reading and writing tensors. */
#include "tests/support/support.h"

static tg_tensor *count_to(int64_t count, tg_dims shape) {
    return tg_reshape(tg_arange(ctx, TG_F32, 0, (double)count, 1), shape);
}

static void assert_strides(const tg_tensor *t, tg_dims expected) {
    ck_assert_int_eq(tg_strides(t).count, expected.count);
    ck_assert_mem_eq(tg_strides(t).at, expected.at, (size_t)expected.count * sizeof(int64_t));
}

START_TEST(every_dtype_keeps_its_bytes) {
    static const size_t sizes[] = {4, 8, 2, 2, 4, 8, 1, 1, 8, 16};
    unsigned char in[32] = {1, 0, 1, 1, 0, 1, 1, 1, 0, 1}, out[32];
    size_t size = tg_dtype_size((tg_dtype)_i);
    ck_assert_uint_eq(size, sizes[_i]);
    tg_tensor *t = tg_from(ctx, (tg_dtype)_i, TG_DIMS(2), in, 2 * size);
    ck_assert_int_eq(tg_read(t, out, 2 * size), TG_OK);
    ck_assert_mem_eq(in, out, 2 * size);
}
END_TEST

START_TEST(views_share_memory) {
    tg_tensor *x = count_to(24, TG_DIMS(2, 3, 4));
    tg_tensor *view = tg_slice(tg_select(tg_permute(x, TG_DIMS(1, -1, 0)), 0, -1), 0, 1, 4, 2);
    assert_strides(view, TG_DIMS(2, 12));
    ASSERT_VALUES(view, 0, 9, 21, 11, 23);
    tg_copy(view, TENSOR(TG_F32, TG_DIMS(2), -1, -2));
    ASSERT_VALUES(tg_select(x, 1, 2), 0, 8, -1, 10, -1, 20, -2, 22, -2);
    assert_strides(tg_expand(tg_unsqueeze(view, 1), TG_DIMS(-1, 5, -1)), TG_DIMS(2, 0, 12));
}
END_TEST

START_TEST(reshape_copies_only_where_it_must) {
    tg_tensor *x = count_to(12, TG_DIMS(3, 4));
    tg_tensor *split = tg_reshape(tg_transpose(x, 0, 1), TG_DIMS(2, -1, 3));
    tg_tensor *flat = tg_reshape(tg_transpose(x, 0, 1), TG_DIMS(-1));
    ck_assert_ptr_eq(tg_data(tg_contiguous(x)), tg_data(x));
    tg_copy(x, TENSOR(TG_F32, TG_SCALAR, 1));
    ASSERT_VALUES(total(split), 0, 12);
    ASSERT_VALUES(flat, 0, 0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11);
}
END_TEST

START_TEST(shapes_broadcast_as_in_numpy) {
    ASSERT_VALUES(tg_add(count_to(2, TG_DIMS(2, 1)), TENSOR(TG_F32, TG_DIMS(3), 10, 20, 30)), 0, 10, 20, 30, 11, 21,
                  31);
    ASSERT_SHAPE(tg_add(count_to(1, TG_SCALAR), count_to(1, TG_SCALAR)), TG_SCALAR);
    ASSERT_SHAPE(tg_add(tg_zeros(ctx, TG_F32, TG_DIMS(0, 1)), count_to(3, TG_DIMS(3))), TG_DIMS(0, 3));
    ASSERT_SHAPE(tg_mul(count_to(4, TG_DIMS(2, 1, 1, 1, 2, 1, 1, 1)), count_to(6, TG_DIMS(3, 1, 1, 1, 2))),
                 TG_DIMS(2, 1, 1, 3, 2, 1, 1, 2));
}
END_TEST

START_TEST(a_copy_may_overlap_its_source_but_not_itself) {
    tg_tensor *x = count_to(4, TG_DIMS(2, 2));
    tg_copy(x, tg_transpose(x, 0, 1));
    ASSERT_VALUES(x, 0, 0, 2, 1, 3);
    tg_copy(tg_expand(tg_select(x, 0, 0), TG_DIMS(2, 2)), x);
    ASSERT_ERROR(ctx, TG_ERR_ARGUMENT, "tg_copy: cannot write into a (2, 2) view that overlaps itself");
    tg_copy(x, tg_cast(x, TG_F64));
    ASSERT_ERROR(ctx, TG_ERR_DTYPE, "cannot copy f64 into f32");
    tg_copy(x, count_to(3, TG_DIMS(3)));
    ASSERT_ERROR(ctx, TG_ERR_SHAPE, "cannot copy (3) into (2, 2)");
    ASSERT_VALUES(x, 0, 0, 2, 1, 3);
}
END_TEST

static void count_release(void *count) {
    ++*(int *)count;
}

START_TEST(wrapped_memory_is_released_after_its_last_view) {
    float data[] = {1, 2, 3, 4, 5, 6};
    int releases = 0;
    tg_scope scope = tg_scope_begin(ctx);
    tg_tensor *t = tg_wrap(ctx, TG_F32, TG_DIMS(2, 2), TG_DIMS(1, 3), data, count_release, &releases);
    tg_tensor *row = tg_retain(tg_select(t, 0, 1));
    tg_scope_end(ctx, scope);
    data[4] = 9;
    ASSERT_VALUES(total(row), 0, 11);
    ck_assert_int_eq(releases, 0);
    tg_release(row);
    ck_assert_int_eq(releases, 1);

    tg_wrap(ctx, TG_F32, TG_DIMS(2), TG_DIMS(-1), data, count_release, &releases);
    ASSERT_ERROR(ctx, TG_ERR_SHAPE, "the shape (2) cannot have the strides (-1)");
    tg_wrap(ctx, TG_F32, TG_DIMS(2), TG_DIMS(1), (char *)data + 1, count_release, &releases);
    ASSERT_ERROR(ctx, TG_ERR_ARGUMENT, "aligned to 4 bytes");
    ck_assert_int_eq(releases, 1);
}
END_TEST

#define REFUSES(call, status, text) ((void)(call), ASSERT_ERROR(ctx, status, text))

START_TEST(bad_arguments_are_named_with_their_values) {
    float values[4];
    tg_tensor *x = count_to(4, TG_DIMS(2, 2));
    REFUSES(tg_zeros(ctx, TG_F32, TG_DIMS(1LL << 40, 1LL << 40)), TG_ERR_SHAPE, "(1099511627776, 1099511627776)");
    REFUSES(tg_zeros(ctx, TG_F32, TG_DIMS(2, -3)), TG_ERR_SHAPE, "(2, -3)");
    REFUSES(tg_zeros(ctx, TG_F32, (tg_dims){.count = 9}), TG_ERR_SHAPE, "9");
    REFUSES(tg_zeros(ctx, (tg_dtype)42, TG_SCALAR), TG_ERR_DTYPE, "tg_zeros: 42 is not a dtype");
    REFUSES(tg_full(ctx, TG_U8, TG_SCALAR, 256), TG_ERR_ARGUMENT, "tg_full: u8 cannot hold 256");
    REFUSES(tg_from(ctx, TG_F32, TG_DIMS(3), values, 16), TG_ERR_SHAPE, "tg_from: f32 (3) takes 12 bytes, not 16");
    REFUSES(tg_from(ctx, TG_F32, TG_DIMS(3), NULL, 12), TG_ERR_NULL, "tg_from: the array of values is NULL");
    REFUSES(tg_arange(ctx, TG_F32, 0, 1, 0), TG_ERR_ARGUMENT, "cannot count from 0 to 1 in steps of 0");
    REFUSES(tg_uniform(ctx, TG_I32, TG_SCALAR, 0, 1), TG_ERR_DTYPE, "not i32");
    REFUSES(tg_uniform(ctx, TG_F32, TG_SCALAR, 0, INFINITY), TG_ERR_ARGUMENT, "[0, inf)");
    REFUSES(tg_normal(ctx, TG_F32, TG_SCALAR, 0, -1), TG_ERR_ARGUMENT, "deviation -1");
    REFUSES(tg_randint(ctx, TG_SCALAR, 3, 3), TG_ERR_ARGUMENT, "[3, 3) is empty");
    REFUSES(tg_multinomial(tg_neg(x)), TG_ERR_NUMERIC, "tg_multinomial");
    REFUSES(tg_size(x, 2), TG_ERR_ARGUMENT, "tg_size");
    REFUSES(tg_item(x), TG_ERR_SHAPE, "tg_item: expected one element, not (2, 2)");
    REFUSES(tg_read(x, values, 12), TG_ERR_SHAPE, "tg_read: f32 (2, 2) takes 16 bytes, not 12");
    REFUSES(tg_data(tg_transpose(x, 0, 1)), TG_ERR_ARGUMENT, "not contiguous");
    REFUSES(tg_print(x, NULL), TG_ERR_NULL, "tg_print: the stream is NULL");
    REFUSES(tg_matmul(count_to(320, TG_DIMS(32, 10)), count_to(48, TG_DIMS(12, 4))), TG_ERR_SHAPE,
            "tg_matmul: cannot multiply (32, 10) by (12, 4): 10 != 12");
}
END_TEST

static double mean_of(tg_tensor *t) {
    return tg_item(tg_mean(tg_cast(t, TG_F64), TG_ALL_AXES, false));
}

START_TEST(random_numbers_follow_their_distributions) {
    tg_dims many = TG_DIMS(100000);
    tg_tensor *normal = tg_add_scalar(tg_normal(ctx, TG_F32, many, 3, 2), -3);
    ck_assert_double_eq_tol(mean_of(normal), 0, 0.03);
    ck_assert_double_eq_tol(mean_of(tg_pow_scalar(normal, 2)), 4, 0.08);
    ck_assert_double_eq_tol(mean_of(tg_pow_scalar(normal, 4)), 48, 2);
    ck_assert_double_eq_tol(mean_of(tg_uniform(ctx, TG_F32, many, -1, 3)), 1, 0.02);
    ck_assert_double_lt(tg_item(tg_amax(tg_uniform(ctx, TG_BF16, many, 0, 1), TG_ALL_AXES, false)), 1);
    ASSERT_VALUES(tg_bincount(tg_add_scalar(tg_randint(ctx, many, -1, 3), 1), 4), 0.03, 25000, 25000, 25000, 25000);
    tg_tensor *weights = tg_expand(TENSOR(TG_F32, TG_DIMS(3), 1, 0, 3), TG_DIMS(100000, 3));
    ASSERT_VALUES(tg_bincount(tg_multinomial(weights), 3), 0.03, 25000, 0, 75000);
    ASSERT_SAME_BITS(tg_bincount(tg_randperm(ctx, 100), 100), tg_full(ctx, TG_I64, TG_DIMS(100), 1));
}
END_TEST

START_TEST(a_seed_repeats_and_the_default_is_0) {
    tg_tensor *first = tg_normal(ctx, TG_F32, TG_DIMS(9), 0, 1);
    tg_seed(ctx, 1);
    ck_assert_double_ne(values_of(tg_normal(ctx, TG_F32, TG_DIMS(9), 0, 1))[0], values_of(first)[0]);
    tg_seed(ctx, 0);
    ASSERT_SAME_BITS(tg_normal(ctx, TG_F32, TG_DIMS(9), 0, 1), first);
}
END_TEST

START_TEST(printing_shows_dtype_shape_and_values) {
    tg_print(tg_transpose(count_to(4, TG_DIMS(2, 2)), 0, 1), capture());
    ck_assert_str_eq(captured(), "f32 (2, 2)\n[[0, 2],\n [1, 3]]\n");
    tg_print(tg_arange(ctx, TG_I64, 0, 2000, 1), capture());
    ck_assert_str_eq(captured(), "i64 (2000) [0, 1, 2, ..., 1997, 1998, 1999]\n");
    tg_print(tg_full(ctx, TG_BOOL, TG_SCALAR, 1), capture());
    tg_print(tg_from(ctx, TG_C64, TG_DIMS(1), (float[]){1, -2}, 8), capture());
    tg_print(tg_zeros(ctx, TG_F16, TG_DIMS(0)), capture());
    ck_assert_str_eq(captured(), "bool () true\nc64 (1) [1-2i]\nf16 (0) []\n");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_dtype_keeps_its_bytes, TG_F32, TG_C128 + 1);
    tcase_add_test(tests, views_share_memory);
    tcase_add_test(tests, reshape_copies_only_where_it_must);
    tcase_add_test(tests, shapes_broadcast_as_in_numpy);
    tcase_add_test(tests, a_copy_may_overlap_its_source_but_not_itself);
    tcase_add_test(tests, wrapped_memory_is_released_after_its_last_view);
    tcase_add_test(tests, bad_arguments_are_named_with_their_values);
    tcase_add_test(tests, random_numbers_follow_their_distributions);
    tcase_add_test(tests, a_seed_repeats_and_the_default_is_0);
    tcase_add_test(tests, printing_shows_dtype_shape_and_values);
}
