/* What the fuzz targets share. A target aborts when a promise is broken, and the sanitizers watch the rest. */
#ifndef TG_TESTS_FUZZ_H
#define TG_TESTS_FUZZ_H

#include "tapegrad/tapegrad.h"

/* Each target defines this, and libFuzzer or replay.c calls it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : broken_promise(__FILE__, __LINE__, #condition))
_Noreturn void broken_promise(const char *file, int line, const char *condition);

/* The CPU, on one thread and with a memory limit. Closing it requires that nothing is left in it. */
tg_context *open_context(void);
void close_context(tg_context *ctx);

/* Two files of this process's own, which are removed when it exits. */
const char *input_path(void);
const char *output_path(void);

/* Writes the input file, and returns its path. */
const char *write_input(const void *start, size_t start_size, const void *rest, size_t rest_size);

/* A mutation rarely keeps a header's length right. So an input that starts with '{' is taken for a header up to
 * its first line end, and gets `magic` and a length of `length_bytes` put before it. */
const char *write_with_header(const char *magic, size_t magic_bytes, size_t length_bytes, const uint8_t *data,
                              size_t size);

/* Requires that a load either worked or says what is wrong with the file. Clears the error. */
void check_load(tg_context *ctx, bool worked);

void check_same(const tg_tensor *a, const tg_tensor *b);

/* Loads the input file as it is and gzipped, requires the same of both, and returns it. */
tg_tensor *load_both_ways(tg_context *ctx, tg_tensor *(*load)(tg_context *ctx, const char *path));

#endif
