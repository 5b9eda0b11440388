/* Ops of the user's own, well and badly behaved. */
#include "tests/support/support.h"

static tg_tensor *apply(tg_forward_fn forward, tg_backward_fn rule, unsigned flags, void *user, tg_tensor *x) {
    return tg_apply(tg_register_op(ctx, "mine", forward, rule, flags, user), &x, 1, NULL, 0);
}

static tg_tensor *slope(tg_tensor *y, tg_tensor *x) {
    tg_tensor *result;
    tg_gradients(total(y), NULL, &x, 1, TG_CREATE_GRAPH, &result);
    return result;
}

/* ---- a·b·factor ---- */

static tg_tensor *scaled_product(tg_call *call) {
    double factor = *(const double *)tg_call_attrs(call);
    return tg_mul_scalar(tg_mul(tg_call_input(call, 0), tg_call_input(call, 1)), factor);
}

static void scaled_product_rule(tg_call *call, tg_tensor *dy, tg_tensor **grads) {
    for (int i = 0; i < 2; i++) {
        if (!tg_call_needs_grad(call, i)) continue;
        grads[i] = tg_mul_scalar(tg_mul(dy, tg_call_input(call, 1 - i)), *(const double *)tg_call_attrs(call));
        ++*(int *)tg_call_user(call);
    }
}

START_TEST(attrs_are_copied_and_the_engine_reduces_broadcasts) {
    int gradients_made = 0;
    double factor = 2;
    tg_op *op = tg_register_op(ctx, "product", scaled_product, scaled_product_rule, 0, &gradients_made);
    tg_tensor *inputs[] = {LEAF(TG_F32, TG_SCALAR, 5), TENSOR(TG_F32, TG_DIMS(2), 3, 4)};
    tg_tensor *y = tg_apply(op, inputs, 2, &factor, sizeof factor);
    factor = 0;
    tg_backward(total(y));
    ASSERT_VALUES(y, 0, 30, 40);
    ASSERT_VALUES(tg_grad(inputs[0]), 0, 14);
    ck_assert_int_eq(gradients_made, 1);
}
END_TEST

/* ---- exp, with three rules ---- */

enum { INPUT_SLOT, OUTPUT_SLOT, COPY_SLOT = 31 };

static tg_tensor *saving_exp(tg_call *call) {
    tg_tensor *x = tg_call_input(call, 0), *y = tg_exp(x);
    tg_call_save(call, INPUT_SLOT, x);
    tg_call_save(call, OUTPUT_SLOT, y);
    tg_call_save(call, COPY_SLOT, tg_exp(x));
    return y;
}

static void rule_from_output(tg_call *call, tg_tensor *dy, tg_tensor **grads) {
    grads[0] = tg_mul(dy, tg_call_output(call));
}

static void rule_from_slot(tg_call *call, tg_tensor *dy, tg_tensor **grads) {
    int slot = *(const int *)tg_call_user(call);
    grads[0] = tg_mul(dy, slot == INPUT_SLOT ? tg_exp(tg_call_saved(call, slot)) : tg_call_saved(call, slot));
}

START_TEST(a_differentiable_rule_may_use_inputs_and_the_output) {
    size_t in_use = tg_memory_in_use(ctx);
    tg_op *op = tg_register_op(ctx, "exp", saving_exp, _i < 2 ? rule_from_slot : rule_from_output,
                               TG_OP_DIFFERENTIABLE_RULE, &(int){_i});
    ck_assert_uint_gt(tg_memory_in_use(ctx), in_use);
    in_use = tg_memory_in_use(ctx);
    tg_scope scope = tg_scope_begin(ctx);
    tg_tensor *x = LEAF(TG_F64, TG_SCALAR, 1);
    ASSERT_VALUES(slope(slope(slope(tg_apply(op, &x, 1, NULL, 0), x), x), x), 1e-15, exp(1));
    tg_scope_end(ctx, scope);
    ck_assert_uint_eq(tg_memory_in_use(ctx), in_use);
}
END_TEST

START_TEST(a_second_derivative_is_never_lost_silently) {
    tg_tensor *x = LEAF(TG_F64, TG_SCALAR, 1);
    tg_tensor *first = slope(apply(saving_exp, rule_from_output, 0, NULL, x), x);
    ASSERT_VALUES(first, 1e-15, exp(1));
    slope(first, x);
    ASSERT_ERROR(ctx, TG_ERR_AUTOGRAD, "the rule of mine: it was registered without TG_OP_DIFFERENTIABLE_RULE");

    first = slope(apply(saving_exp, rule_from_slot, TG_OP_DIFFERENTIABLE_RULE, &(int){COPY_SLOT}, x), x);
    ASSERT_VALUES(first, 1e-15, exp(1));
    slope(first, x);
    ASSERT_ERROR(ctx, TG_ERR_AUTOGRAD, "a saved value that has no history");
}
END_TEST

/* ---- Identity, and the ways to get it wrong ---- */

static tg_tensor *identity(tg_call *call) {
    return tg_call_input(call, 0);
}

static void reversing_rule(tg_call *call, tg_tensor *dy, tg_tensor **grads) {
    (void)call;
    grads[0] = tg_neg(dy);
}

START_TEST(a_result_is_a_fresh_handle) {
    tg_tensor *x = LEAF(TG_F32, TG_SCALAR, 2), *y = apply(identity, reversing_rule, 0, NULL, x);
    ck_assert_ptr_ne(y, x);
    tg_backward(tg_add(tg_mul_scalar(y, 10), x));
    ASSERT_VALUES(tg_grad(x), 0, -9);
}
END_TEST

static tg_tensor *capturing(tg_call *call) {
    return tg_mul(tg_call_input(call, 0), tg_call_user(call));
}

START_TEST(a_forward_function_lists_what_needs_a_gradient) {
    tg_tensor *x = TENSOR(TG_F32, TG_SCALAR, 2), *weight = LEAF(TG_F32, TG_SCALAR, 3);
    apply(capturing, reversing_rule, 0, weight, x);
    ASSERT_ERROR(ctx, TG_ERR_AUTOGRAD, "\"mine\" uses a () tensor that needs a gradient and is not one of its inputs");
    ASSERT_VALUES(apply(capturing, reversing_rule, 0, tg_detach(weight), x), 0, 6);
}
END_TEST

static tg_scope outer_scope;

static void faulty_rule(tg_call *call, tg_tensor *dy, tg_tensor **grads) {
    switch (*(const int *)tg_call_user(call)) {
    case 0: break;
    case 1: grads[0] = tg_zeros(ctx, TG_F32, TG_DIMS(3)); break;
    case 2: grads[0] = tg_cast(dy, TG_F64); break;
    case 3: tg_backward(tg_call_input(call, 0)); break;
    case 4: tg_call_input(call, 1); break;
    case 5: tg_call_saved(call, 7); break;
    case 6: tg_call_save(call, 0, dy); break;
    default: tg_scope_end(ctx, outer_scope); break;
    }
}

START_TEST(a_faulty_rule_is_named) {
    static const char *const messages[] = {"the rule of mine gave no gradient for input 0",
                                           "the rule of mine gave a gradient of f32 (3) for input 0, which is f32 (2)",
                                           "the rule of mine gave a gradient of f64 (2)",
                                           "a rule may not start a backward pass of its own",
                                           "mine has no input 1",
                                           "mine saved nothing in slot 7",
                                           "only the forward function of mine may call this",
                                           "a callback cannot end a scope that began outside it"};
    outer_scope = tg_scope_begin(ctx);
    tg_tensor *x = LEAF(TG_F32, TG_DIMS(2), 1, 2);
    tg_backward(total(apply(identity, faulty_rule, 0, &(int){_i}, x)));
    ASSERT_ERROR(ctx, _i < 4 ? TG_ERR_AUTOGRAD : TG_ERR_ARGUMENT, messages[_i]);
    ck_assert(!tg_has_grad(x));
    tg_backward(total(x));
    ASSERT_VALUES(tg_grad(x), 0, 1, 1);
}
END_TEST

START_TEST(registering_and_applying_check_their_arguments) {
    tg_register_op(ctx, "mine", identity, NULL, 0, NULL);
    ASSERT_ERROR(ctx, TG_ERR_NULL, "the backward function of mine is NULL");
    tg_register_op(ctx, "", identity, reversing_rule, 0, NULL);
    ASSERT_ERROR(ctx, TG_ERR_ARGUMENT, "the name is empty");
    tg_register_op(ctx, "mine", identity, reversing_rule, 2, NULL);
    ASSERT_ERROR(ctx, TG_ERR_ARGUMENT, "unknown flags in 0x2");
    apply(identity, reversing_rule, 0, NULL, NULL);
    ASSERT_ERROR(ctx, TG_ERR_NULL, "input 0 of mine is NULL");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, attrs_are_copied_and_the_engine_reduces_broadcasts);
    tcase_add_loop_test(tests, a_differentiable_rule_may_use_inputs_and_the_output, 0, 3);
    tcase_add_test(tests, a_second_derivative_is_never_lost_silently);
    tcase_add_test(tests, a_result_is_a_fresh_handle);
    tcase_add_test(tests, a_forward_function_lists_what_needs_a_gradient);
    tcase_add_loop_test(tests, a_faulty_rule_is_named, 0, 8);
    tcase_add_test(tests, registering_and_applying_check_their_arguments);
}
