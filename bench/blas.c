/* OpenBLAS or BLIS as a peer. It is loaded at run time, so the benchmark builds without either. */
#include "bench/cases.h"

#include <dlfcn.h>
#include <string.h>

enum { ROW_MAJOR = 101, AS_STORED = 111, TRANSPOSED = 112 };

static void (*sgemm)(int order, int form_a, int form_b, int m, int n, int k, float alpha, const float *a, int stride_a,
                     const float *b, int stride_b, float beta, float *c, int stride_c);
static struct {
    const float *a, *b;
    float *product;
} operands;

/* ISO C has no cast from dlsym's result to a function pointer. */
static bool find(void *library, const char *name, void *function_pointer) {
    void *address = dlsym(library, name);
    memcpy(function_pointer, &address, sizeof address);
    return address;
}

const char *bench_load_blas(const char *library) {
    void *blas = dlopen(library, RTLD_NOW);
    if (!blas || !find(blas, "cblas_sgemm", &sgemm)) {
        fprintf(stderr, "bench: %s\n", dlerror());
        return NULL;
    }
    static char description[128];
    const char *(*version)(void), *(*core)(void), *(*arch_name)(int arch);
    int (*arch)(void);
    void (*start)(void);
    if (find(blas, "bli_init", &start)) start(); /* or BLIS aborts when it is asked about a forced architecture */
    if (find(blas, "openblas_get_config", &version) && find(blas, "openblas_get_corename", &core)) {
        const char *config = version(), *number = config + strcspn(config, "0123456789");
        snprintf(description, sizeof description, "OpenBLAS %.*s (%s)", (int)strcspn(number, " "), number, core());
    } else if (find(blas, "bli_info_get_version_str", &version) && find(blas, "bli_arch_query_id", &arch) &&
               find(blas, "bli_arch_string", &arch_name)) {
        snprintf(description, sizeof description, "BLIS %s (%s)", version(), arch_name(arch()));
    } else {
        snprintf(description, sizeof description, "%s", library);
    }
    return description;
}

bool bench_blas_loaded(void) {
    return sgemm;
}

static void run_blas(bench_case *self) {
    int m = (int)self->m, n = (int)self->n, k = (int)self->k;
    sgemm(ROW_MAJOR, self->transpose_a ? TRANSPOSED : AS_STORED, self->transpose_b ? TRANSPOSED : AS_STORED, m, n, k, 1,
          operands.a, self->transpose_a ? m : k, operands.b, self->transpose_b ? k : n, 0, operands.product, n);
}

void bench_set_up_blas(bench_case *self) {
    tg_tensor *product = tg_zeros(self->ctx, TG_F32, TG_DIMS(self->m, self->n));
    operands.a = tg_data(self->transpose_a ? tg_transpose(self->a, 0, 1) : self->a);
    operands.b = tg_data(self->transpose_b ? tg_transpose(self->b, 0, 1) : self->b);
    operands.product = tg_data_mut(product);
    if (tg_error(self->ctx)) return;
    self->run = run_blas;

    /* Both sides have to compute the same thing. */
    run_blas(self);
    double error = tg_item(tg_amax(tg_abs(tg_sub(product, tg_matmul(self->a, self->b))), TG_ALL_AXES, false));
    if (!(error <= 1e-6 * (double)self->k))
        tg_fail(self->ctx, TG_ERR_NUMERIC, "the BLAS's product differs from tapegrad's by %g", error);
}
