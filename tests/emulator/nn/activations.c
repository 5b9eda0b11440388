/* Activations, by their plain formulas: nothing is known of what CANN does at the infinities. */
#include "emulator.h"

#include <math.h>

static double logistic(double x) {
    return 1 / (1 + exp(-x));
}

FORMULA(int64_t, whole_relu, a < 0 ? 0 : a)
FORMULA(double, silu_backward, (a * logistic(b) * (1 + b * (1 - logistic(b)))))

UNARY(Sigmoid, emu_out, FLOATS | F64, NULL, logistic(a))
UNARY(Silu, emu_out, FLOATS, NULL, (a * logistic(a)))
UNARY(Relu, emu_in, FLOATS | INTEGERS, whole_relu, a < 0 ? 0 : a)

OPERATOR(SiluBackward, emu_in gradient, emu_in self, emu_out out) {
    emu_task *task = BEGIN(emu_map);
    const emu_tensor *dy = emu_input(task, gradient, FLOATS), *x = emu_input(task, self, FLOATS);
    const emu_tensor *dx = emu_output(task, out, FLOATS);
    emu_require(task, dy->dtype == dx->dtype && x->dtype == dx->dtype, "A2 and A3 do not mix dtypes");
    emu_require(task, emu_same_shape(dy, dx) && emu_same_shape(x, dx), "A2 and A3 do not broadcast");
    return emu_end_map(task, silu_backward, NULL);
}
