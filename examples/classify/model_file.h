/* A saved model: one safetensors file with the weights and the schema, which is all that prediction needs. */
#ifndef CLASSIFY_MODEL_FILE_H
#define CLASSIFY_MODEL_FILE_H

#include "classify/schema.h"
#include "classify/train.h"

typedef struct {
    schema layout;
    network net;
} model;

void save_model(tg_context *host, const model *m, const char *path);

/* The schema goes to the host, and the weights to the device. */
model load_model(tg_context *host, tg_context *device, const char *path);

#endif
