/* Lesson 1: the tape, for y = a·b + sin(a). */
#include "lessons/lesson.h"

#include <math.h>

static tg_tensor *variable(tg_context *ctx, const char *name, double value) {
    return tg_set_name(tg_set_requires_grad(tg_full(ctx, TG_F64, TG_SCALAR, value), true), name);
}

int main(void) {
    tg_context *ctx = lesson_open();
    tg_tensor *a = variable(ctx, "a", 2);
    tg_tensor *b = variable(ctx, "b", 3);
    tg_tensor *product = tg_mul(a, b);
    tg_tensor *sine = tg_sin(a);
    tg_tensor *y = tg_add(product, sine);
    tg_print_tape(y, stdout);
    draw_graph("1-tape.dot", y);

    tg_set_trace(ctx, stdout);
    tg_backward(y);

    /* The same by hand, from the last line to the first. d_v stands for dy/dv. */
    double d_y = 1;
    double d_product = d_y, d_sine = d_y; /* y = product + sine */
    double d_a = d_sine * cos(2);         /* sine = sin(a) */
    double d_b = d_product * 2;           /* product = a·b */
    d_a += d_product * 3;                 /* a was used twice, so its gradients add */

    printf("dy/da: %.6f from the tape, %.6f by hand\n", tg_item(tg_grad(a)), d_a);
    printf("dy/db: %.6f from the tape, %.6f by hand\n", tg_item(tg_grad(b)), d_b);
    tg_close(ctx);
    return 0;
}
