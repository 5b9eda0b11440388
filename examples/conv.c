/* A convolutional network with reflection padding and SiLU, on Fashion-MNIST. */
#include "common/fashion.h"
#include "common/program.h"
#include "common/progress.h"

enum { FEATURES = 32 * 7 * 7 };

typedef struct {
    layer first, second, head;
} network;

/* Halves the height and the width. Mirroring the border, where zeros would draw a frame, invents no edge. */
static tg_tensor *convolve(tg_tensor *x, layer l) {
    tg_tensor *padded = tg_reflection_pad(x, TG_DIMS(1, 1, 1, 1));
    tg_dims stride = TG_DIMS(2), zero_padding = TG_DIMS(0), dilation = TG_DIMS(1);
    return tg_silu(tg_conv(padded, l.weight, l.bias, stride, zero_padding, dilation, 1));
}

static tg_tensor *forward(const void *model, tg_tensor *images) {
    const network *net = model;
    tg_tensor *x = tg_unsqueeze(standardise_pixels(images), 1);     /* (rows, 1, 28, 28) */
    x = convolve(x, net->first);                                    /* (rows, 16, 14, 14) */
    x = convolve(x, net->second);                                   /* (rows, 32, 7, 7) */
    return linear(tg_reshape(x, TG_DIMS(-1, FEATURES)), net->head); /* (rows, 10) */
}

int main(int argc, char **argv) {
    fashion_options options = parse_fashion_options(argc, argv, "Trains a convolutional network on Fashion-MNIST.",
                                                    (fashion_options){.epochs = 5, .batch = 64, .rate = 5e-3});
    tg_context *ctx = open_device(options.device, options.seed, stdout);
    fashion_mnist data = load_fashion_mnist(ctx, options.data);

    tg_params *params = tg_params_new(ctx);
    network net;
    net.first = new_layer(ctx, params, "first", TG_F32, TG_DIMS(16, 1, 3, 3), TG_DIMS(16));
    net.second = new_layer(ctx, params, "second", TG_F32, TG_DIMS(32, 16, 3, 3), TG_DIMS(32));
    net.head = new_layer(ctx, params, "head", TG_F32, TG_DIMS(FASHION_CLASSES, FEATURES), TG_DIMS(FASHION_CLASSES));
    tg_optim *optim = tg_adamw(params, options.rate);

    tg_tensor *order = tg_zeros(ctx, TG_I64, tg_shape(data.train.labels));
    int64_t steps = options.epochs * steps_per_epoch(data.train, options.batch);
    progress bar = progress_begin(ctx, 0, steps, options.svg);
    for (int64_t step = 0; step < steps; step++) {
        tg_scope scope = tg_scope_begin(ctx);
        dataset batch = batch_at(data.train, order, options.batch, step);
        tg_tensor *loss = tg_cross_entropy(forward(&net, batch.inputs), batch.labels);
        tg_zero_grad(params);
        tg_backward(loss);
        tg_optim_set(optim, TG_LEARNING_RATE, cosine_rate(options.rate, step, steps));
        tg_optim_step(optim);
        progress_step(&bar, loss);
        tg_scope_end(ctx, scope);
    }
    progress_end(&bar, "A convolutional network on Fashion-MNIST");

    print_test_accuracy(forward, &net, data.test);
    tg_close(ctx);
    return 0;
}
