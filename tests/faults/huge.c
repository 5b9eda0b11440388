/* Tensors of more than 2³¹ elements. */
#include "tests/support/support.h"

#include <stdlib.h>

static const int64_t columns = 1 << 16, rows = (1 << 15) + 1;

static tg_tensor *last_element(tg_tensor *matrix) {
    return tg_select(tg_select(matrix, 0, -1), 0, -1);
}

START_TEST(ops_and_gradients_reach_the_last_element) {
    tg_tensor *x = tg_full(ctx, TG_BF16, TG_DIMS(rows, columns), 0);
    tg_copy(last_element(x), TENSOR(TG_BF16, TG_SCALAR, 2));
    ASSERT_VALUES(tg_argmax(tg_reshape(x, TG_DIMS(-1)), 0), 0, (double)(rows * columns - 1));

    tg_scope scope = tg_scope_begin(ctx);
    tg_tensor *loss = tg_sum(tg_silu(tg_set_requires_grad(x, true)), TG_ALL_AXES, false);
    ASSERT_VALUES(loss, 0.01, 1.7616);
    tg_retain(loss);
    tg_scope_end(ctx, scope);
    tg_backward(loss);
    ASSERT_VALUES(last_element(tg_grad(x)), 0.01, 1.0908);
    ASSERT_VALUES(tg_select(tg_select(tg_grad(x), 0, -1), 0, -2), 0, 0.5);
}
END_TEST

START_TEST(a_product_and_a_file_reach_it_too) {
    tg_tensor *x = tg_full(ctx, TG_F16, TG_DIMS(rows, columns), 0);
    tg_copy(last_element(x), TENSOR(TG_F16, TG_SCALAR, 2));
    ASSERT_VALUES(tg_slice(tg_matmul(x, tg_full(ctx, TG_F16, TG_DIMS(columns), 3)), 0, -2, rows, 1), 0, 0, 6);
    tg_save_npy(x, scratch_path("huge.npy"));
    ASSERT_VALUES(last_element(tg_load_npy(ctx, scratch_path("huge.npy"))), 0, 2);
}
END_TEST

void add_tests(TCase *tests) {
    if (!getenv("TG_TEST_HUGE")) {
        puts("skipped: this needs 16 GB of memory and 4 GB of disk, and runs with TG_TEST_HUGE=1");
        exit(77);
    }
    tcase_add_test(tests, ops_and_gradients_reach_the_last_element);
    tcase_add_test(tests, a_product_and_a_file_reach_it_too);
}
