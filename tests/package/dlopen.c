/* Loads the shared library as a plug-in host would: uses it, threads too, unloads it, and does so again. */
#include <tapegrad/tapegrad.h>

#include <dlfcn.h>
#include <string.h>

/* Declares `name`, a pointer to tg_name. ISO C has no cast from dlsym's result to a function pointer. */
#define FIND(name)                                                         \
    __typeof__(tg_##name) *(name);                                         \
    memcpy(&(name), &(void *){dlsym(library, "tg_" #name)}, sizeof(name)); \
    if (!(name)) return false

static bool multiplies(void *library) {
    FIND(open);
    FIND(set_threads);
    FIND(full);
    FIND(matmul);
    FIND(mean);
    FIND(item);
    FIND(close);
    tg_context *ctx = open("cpu");
    set_threads(ctx, 2);
    tg_tensor *ones = full(ctx, TG_F32, TG_DIMS(256, 256), 1);
    double value = item(mean(matmul(ones, ones), TG_ALL_AXES, false));
    close(ctx);
    return value == 256;
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    for (int round = 0; round < 2; round++) {
        void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
        if (!library || !multiplies(library) || dlclose(library) != 0) {
            const char *why = dlerror();
            fprintf(stderr, "%s\n", why ? why : "the product is wrong");
            return 1;
        }
    }
    return 0;
}
