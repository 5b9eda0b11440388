/* Scopes, errors and contexts. */
#include "tests/support/support.h"

#include <stdlib.h>

static tg_tensor *one(void) {
    return TENSOR(TG_F32, TG_SCALAR, 1);
}

START_TEST(ending_a_scope_ends_those_inside_it) {
    tg_tensor *x = LEAF(TG_F32, TG_SCALAR, 1);
    size_t in_use = tg_memory_in_use(ctx);
    tg_scope outer = tg_scope_begin(ctx);
    tg_exp(x);
    tg_scope inner = tg_no_grad_begin(ctx);
    ck_assert(!tg_requires_grad(tg_exp(x)));
    tg_scope_end(ctx, outer);
    ck_assert_uint_eq(tg_memory_in_use(ctx), in_use);
    ck_assert(tg_requires_grad(tg_exp(x)));

    tg_scope newer = tg_scope_begin(ctx);
    tg_scope_end(ctx, inner);
    ASSERT_ERROR(ctx, TG_ERR_ARGUMENT, "tg_scope_end: the scope has ended already");
    tg_scope_end(ctx, newer);
}
END_TEST

START_TEST(a_result_or_a_retained_view_outlives_its_scope) {
    size_t in_use = tg_memory_in_use(ctx);
    tg_scope outer = tg_scope_begin(ctx), inner = tg_scope_begin(ctx);
    tg_tensor *kept = tg_retain(tg_retain(tg_select(TENSOR(TG_F32, TG_DIMS(2), 3, 4), 0, 1)));
    tg_tensor *result = tg_scope_return(ctx, inner, tg_neg(kept));
    tg_full(ctx, TG_F32, TG_DIMS(2), 9);
    ASSERT_VALUES(result, 0, -4);
    tg_scope_end(ctx, outer);
    tg_release(kept);
    ck_assert_double_eq(tg_item(kept), 4);
    tg_release(kept);
    ck_assert_uint_eq(tg_memory_in_use(ctx), in_use);

    tg_release(one());
    ASSERT_ERROR(ctx, TG_ERR_ARGUMENT, "tg_release: the tensor has no tg_retain to undo");
}
END_TEST

START_TEST(the_first_error_stays_and_nothing_is_written) {
    tg_tensor *x = one(), *two = tg_add(x, x);
    size_t in_use = tg_memory_in_use(ctx);
    tg_scope scope = tg_scope_begin(ctx);
    ck_assert_ptr_null(tg_exp(tg_add(tg_neg(x), NULL)));
    ck_assert_ptr_null(tg_transpose(x, 5, 6));
    ck_assert_ptr_null(one());
    ck_assert_int_eq(tg_copy(x, two), TG_ERR_NULL);
    ck_assert(isnan(tg_item(x)));
    ck_assert_int_eq(tg_numel(x), 1);
    tg_scope_end(ctx, scope);
    ck_assert_uint_eq(tg_memory_in_use(ctx), in_use);
    ASSERT_ERROR(ctx, TG_ERR_NULL, "tg_add: tensor 2 of 2 is NULL");
    ck_assert_str_eq(tg_error_message(ctx), "");
    ASSERT_VALUES(tg_add(x, two), 0, 3);
}
END_TEST

static void log_error(tg_context *context, void *stream) {
    fputs(tg_error_message(context), stream);
    tg_clear_error(context);
}

START_TEST(the_handler_hears_of_the_first_error_and_cannot_clear_it) {
    tg_on_error(ctx, log_error, capture());
    ck_assert_ptr_null(tg_fail(ctx, TG_ERR_IO, "number %d", 1));
    tg_fail(ctx, TG_ERR_SHAPE, "number %d", 2);
    ck_assert_str_eq(captured(), "number 1");
    ASSERT_ERROR(ctx, TG_ERR_IO, "number 1");
}
END_TEST

START_TEST(with_no_context_nothing_happens) {
    tg_close(NULL);
    tg_clear_error(NULL);
    tg_scope_end(NULL, tg_scope_begin(NULL));
    tg_release(tg_retain(NULL));
    ck_assert_ptr_null(tg_zeros(NULL, TG_F32, TG_SCALAR));
    ck_assert_ptr_null(tg_silu(NULL));
    ck_assert_ptr_null(tg_grad(NULL));
    ck_assert_int_eq(tg_size(NULL, 0) + tg_numel(NULL) + tg_threads(NULL), 0);
    ck_assert_int_eq(tg_error(NULL), TG_ERR_NULL);
    ck_assert_int_eq(tg_backward(NULL), TG_ERR_NULL);
    ck_assert_int_eq(tg_synchronize(NULL), TG_ERR_NULL);
}
END_TEST

START_TEST(contexts_meet_only_through_tg_to) {
    tg_context *other = tg_open("cpu");
    tg_tensor *moved = tg_to(one(), other);
    ck_assert_ptr_eq(tg_context_of(moved), other);
    tg_add(one(), moved);
    ASSERT_ERROR(ctx, TG_ERR_DEVICE, "two contexts");
    ASSERT_ERROR(other, TG_ERR_DEVICE, "two contexts");
    tg_to(LEAF(TG_F32, TG_SCALAR, 1), other);
    ASSERT_ERROR(ctx, TG_ERR_AUTOGRAD, "tg_to: no gradient can flow");
    ASSERT_ERROR(other, TG_ERR_AUTOGRAD, "tg_to: no gradient can flow");
    tg_scope_end(other, tg_scope_begin(ctx));
    ASSERT_ERROR(other, TG_ERR_ARGUMENT, "not of this context");
    tg_close(other);
}
END_TEST

START_TEST(a_device_that_did_not_open_stays_shut) {
    setenv("TG_DEVICE", "gpu", 1);
    tg_context *shut = tg_open(NULL);
    tg_clear_error(shut);
    ck_assert_ptr_null(tg_zeros(shut, TG_F32, TG_SCALAR));
    ASSERT_ERROR(shut, TG_ERR_DEVICE, "tg_open: unknown device \"gpu\"");
    tg_close(shut);
}
END_TEST

START_TEST(threads_and_memory_can_be_limited) {
    tg_set_threads(ctx, 3);
    tg_set_threads(ctx, -1);
    ASSERT_ERROR(ctx, TG_ERR_ARGUMENT, "-1 is negative");
    ck_assert_int_eq(tg_threads(ctx), 3);

    tg_set_memory_limit(ctx, 100000);
    tg_zeros(ctx, TG_U8, TG_DIMS(100001));
    ASSERT_ERROR(ctx, TG_ERR_MEMORY, "the limit is 100000");
    tg_set_memory_limit(ctx, 0);
    ck_assert_ptr_nonnull(tg_zeros(ctx, TG_U8, TG_DIMS(100001)));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, ending_a_scope_ends_those_inside_it);
    tcase_add_test(tests, a_result_or_a_retained_view_outlives_its_scope);
    tcase_add_test(tests, the_first_error_stays_and_nothing_is_written);
    tcase_add_test(tests, the_handler_hears_of_the_first_error_and_cannot_clear_it);
    tcase_add_test(tests, with_no_context_nothing_happens);
    tcase_add_test(tests, contexts_meet_only_through_tg_to);
    tcase_add_test(tests, a_device_that_did_not_open_stays_shut);
    tcase_add_test(tests, threads_and_memory_can_be_limited);
}
