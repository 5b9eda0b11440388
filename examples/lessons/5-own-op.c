/* Lesson 5: an op of your own, softplus(x) = log(1 + eˣ), with a wrong rule and a right one. */
#include "lessons/lesson.h"

static tg_tensor *softplus(tg_call *call) {
    return tg_log(tg_add_scalar(tg_exp(tg_call_input(call, 0)), 1));
}

/* The slope of log(u) is 1 / u. But u is a function of x too. */
static void wrong_rule(tg_call *call, tg_tensor *dy, tg_tensor **grads) {
    grads[0] = tg_div(dy, tg_add_scalar(tg_exp(tg_call_input(call, 0)), 1));
}

/* eˣ / (1 + eˣ) is the sigmoid. */
static void right_rule(tg_call *call, tg_tensor *dy, tg_tensor **grads) {
    grads[0] = tg_mul(dy, tg_sigmoid(tg_call_input(call, 0)));
}

static tg_tensor *model(tg_tensor *const *inputs, void *op) {
    tg_tensor *hidden = tg_tanh(inputs[0]);
    return tg_silu(tg_apply(op, &hidden, 1, NULL, 0));
}

static tg_tensor *slope(tg_op *op, tg_tensor *x) {
    tg_tensor *dx;
    tg_gradients(tg_sum(tg_apply(op, &x, 1, NULL, 0), TG_ALL_AXES, false), NULL, &x, 1, 0, &dx);
    return dx;
}

int main(void) {
    tg_context *ctx = lesson_open();
    tg_op *wrong = tg_register_op(ctx, "softplus", softplus, wrong_rule, TG_OP_DIFFERENTIABLE_RULE, NULL);
    tg_op *right = tg_register_op(ctx, "softplus", softplus, right_rule, TG_OP_DIFFERENTIABLE_RULE, NULL);

    tg_tensor *x = tg_set_requires_grad(tg_arange(ctx, TG_F64, -3, 3.05, 0.1), true);
    picture_begin("5-own-op.svg", 1, 520);
    draw_curves("softplus, and what each rule takes for its slope", x,
                (named_curve[]){{"softplus", tg_apply(right, &x, 1, NULL, 0)},
                                {"the wrong rule", slope(wrong, x)},
                                {"the right rule", slope(right, x)},
                                {0}});
    picture_end();

    tg_on_error(ctx, NULL, NULL); /* an error is what we are after */
    tg_tensor *input = tg_arange(ctx, TG_F64, 0, 2, 1);
    if (tg_gradcheck(model, &input, 1, 1, wrong)) puts(tg_error_message(ctx));
    tg_clear_error(ctx);
    tg_status status = tg_gradcheck(model, &input, 1, 2, right);
    puts(status ? tg_error_message(ctx) : "the right rule passes, at orders 1 and 2");
    tg_close(ctx);
    return status != TG_OK;
}
