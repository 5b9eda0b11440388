/* The pieces of a training run that are the same in every example. */
#ifndef EXAMPLES_TRAINING_H
#define EXAMPLES_TRAINING_H

#include <tapegrad/tapegrad.h>

typedef struct {
    tg_tensor *weight, *bias;
} layer;

/* Adds NAME.weight and NAME.bias, uniform within ±1/sqrt(n), where n inputs feed each output. */
layer new_layer(tg_context *ctx, tg_params *params, const char *name, tg_dtype dtype, tg_dims weight, tg_dims bias);

tg_tensor *linear(tg_tensor *x, layer l);

/* Falls from `rate` at step 0 towards zero at `steps`, along half a cosine. */
double cosine_rate(double rate, int64_t step, int64_t steps);

typedef struct {
    tg_tensor *inputs; /* (rows, ...) */
    tg_tensor *labels; /* (rows), i64 */
} dataset;

int64_t steps_per_epoch(dataset data, int64_t batch_size);

/* The rows for a step. `order` is i64 (rows), and is shuffled afresh when the step begins an epoch. */
dataset batch_at(dataset data, tg_tensor *order, int64_t batch_size, int64_t step);

/* From (rows, ...) inputs to (rows, classes) logits. */
typedef tg_tensor *(*classifier)(const void *model, tg_tensor *inputs);

/* The likeliest class of each row: i64 (rows). */
tg_tensor *predict_classes(classifier forward, const void *model, tg_tensor *inputs);

/* Prints "test accuracy: NN.N%". */
void print_test_accuracy(classifier forward, const void *model, dataset test);

#endif
