#include "autograd/observer.h"
void tg_read_environment(tg_context *ctx) {
    ctx->tape.environment_read = true;
}
