/* What every Check program shares. Each test runs in a process of its own, with a fresh context. */
#ifndef TG_TESTS_SUPPORT_H
#define TG_TESTS_SUPPORT_H

#include "tapegrad/tapegrad.h"

#include <check.h>
#include <math.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* On the device that TG_DEVICE names. A test fails if it leaves an error pending here. */
extern tg_context *ctx;

/* Each program defines this. */
void add_tests(TCase *tests);

/* A context whose CPU kernels come from one instruction set, such as "reference". */
tg_context *open_isa(const char *isa);

/* TENSOR(TG_F32, TG_DIMS(2), 1.5, 2) is a tensor in `ctx`, and LEAF is one that needs a gradient. */
#define DOUBLES(...) (const double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double)
#define TENSOR(dtype, shape, ...) tensor_of(ctx, dtype, shape, DOUBLES(__VA_ARGS__))
#define LEAF(dtype, shape, ...) tg_set_requires_grad(TENSOR(dtype, shape, __VA_ARGS__), true)
tg_tensor *tensor_of(tg_context *context, tg_dtype dtype, tg_dims shape, const double *values, size_t count);

/* The values of a real tensor, row-major. They last as long as the innermost scope. */
const double *values_of(const tg_tensor *t);

/* |actual - expected| <= tolerance · max(1, |expected|) everywhere. NaN matches NaN, and an infinity itself. */
#define ASSERT_VALUES(t, tolerance, ...) assert_values(__FILE__, __LINE__, t, tolerance, DOUBLES(__VA_ARGS__))
#define ASSERT_CLOSE(actual, expected, tolerance) assert_close(__FILE__, __LINE__, actual, expected, tolerance)
#define ASSERT_SAME_BITS(a, b) assert_same_bits(__FILE__, __LINE__, a, b)
#define ASSERT_SHAPE(t, shape) assert_shape(__FILE__, __LINE__, t, shape)
#define ASSERT_OK(context) ck_assert_msg(!tg_error(context), "%s", tg_error_message(context))

/* That this error is pending and that its message contains `text`. Clears it. */
#define ASSERT_ERROR(context, status, text) assert_error(__FILE__, __LINE__, context, status, text)

void assert_values(const char *file, int line, const tg_tensor *t, double tolerance, const double *expected,
                   size_t count);
void assert_close(const char *file, int line, const tg_tensor *actual, const tg_tensor *expected, double tolerance);
void assert_same_bits(const char *file, int line, const tg_tensor *a, const tg_tensor *b);
void assert_shape(const char *file, int line, const tg_tensor *t, tg_dims shape);
void assert_error(const char *file, int line, tg_context *context, tg_status status, const char *text);

/* A stream for a test to print to, and what has been printed there since the last look. */
FILE *capture(void);
const char *captured(void);

#define ASSERT_CONTAINS(text, part) assert_contains(__FILE__, __LINE__, text, part)
void assert_contains(const char *file, int line, const char *text, const char *part);

/* The sum of all elements, as a loss. */
tg_tensor *total(tg_tensor *t);

/* A path in a folder of this test's own, which is removed afterwards. It lasts until the test ends. */
const char *scratch_path(const char *name);

#endif
