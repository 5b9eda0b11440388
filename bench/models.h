/* The benchmark's five models, on synthetic data and through the public API. Tests use them too. */
#ifndef TG_BENCH_MODELS_H
#define TG_BENCH_MODELS_H

#include "tapegrad/tapegrad.h"

enum { BENCH_MODEL_COUNT = 5, BENCH_MAX_LAYERS = 20 };

/* "tiny", "mlp", "moe", "conv" and "lm". */
extern const char *const bench_model_names[BENCH_MODEL_COUNT];

typedef struct {
    tg_tensor *weight, *bias;
} bench_layer;

typedef struct bench_model {
    tg_context *ctx;
    tg_dtype dtype;
    tg_params *params;
    tg_optim *optim; /* AdamW at 1e-3 */
    tg_tensor *inputs, *labels;
    tg_tensor *(*forward)(const struct bench_model *model, tg_tensor *inputs); /* gives the logits */
    bench_layer layers[BENCH_MAX_LAYERS];
    int layer_count;
} bench_model;

/* The model's own batch size, or 0 for a name that is no model. */
int64_t bench_model_batch(const char *name);

/* Draws weights and one batch from the context's random numbers. A batch of 0 is the model's own. The model
 * ignores scopes, and lasts until it is freed or the context is closed. A failure is left in the context. */
bench_model bench_model_new(tg_context *ctx, const char *name, tg_dtype dtype, int64_t batch);
void bench_model_free(bench_model *model);

/* The cross-entropy of the batch, in the caller's scope. */
tg_tensor *bench_model_loss(const bench_model *model);

/* Clears the gradients, then forward, backward and AdamW. Returns the loss before the update, or NaN. */
double bench_model_step(const bench_model *model);

#endif
