/* A user's program, in the part of C that is also C++. It learns XOR, and round-trips its weights through the
 * file that it is given, so that a static link needs every dependency. */
#include <tapegrad/tapegrad.h>

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    static const float points[] = {-1, -1, -1, 1, 1, -1, 1, 1};
    static const int64_t classes[] = {0, 1, 1, 0};

    tg_context *ctx = tg_open("cpu");
    tg_tensor *x = tg_from(ctx, TG_F32, TG_DIMS(4, 2), points, sizeof points);
    tg_tensor *labels = tg_from(ctx, TG_I64, TG_DIMS(4), classes, sizeof classes);
    tg_params *params = tg_params_new(ctx);
    tg_tensor *up = tg_param(params, "up", tg_normal(ctx, TG_F32, TG_DIMS(16, 2), 0, 0.5));
    tg_tensor *down = tg_param(params, "down", tg_normal(ctx, TG_F32, TG_DIMS(2, 8), 0, 0.2));
    tg_optim *optim = tg_adamw(params, 0.05);

    double last_loss = 1;
    for (int step = 0; step < 100; step++) {
        tg_scope scope = tg_scope_begin(ctx);
        tg_tensor *loss = tg_cross_entropy(tg_linear(tg_swiglu(tg_linear(x, up, NULL)), down, NULL), labels);
        last_loss = tg_item(loss);
        tg_zero_grad(params);
        tg_backward(loss);
        tg_optim_step(optim);
        tg_scope_end(ctx, scope);
    }
    tg_params_save(params, argv[1]);
    tg_params_load(params, argv[1]);

    bool learned = !tg_error(ctx) && last_loss < 0.01;
    printf("tapegrad %s: loss %g %s\n", tg_version(), last_loss, tg_error_message(ctx));
    tg_close(ctx);
    return learned ? 0 : 1;
}
