/* Text encodings. */
#ifndef TG_TENSOR_IO_TEXT_H
#define TG_TENSOR_IO_TEXT_H

#include "tensor/context.h"

/* Strict: no overlong form, no surrogate, nothing past U+10FFFF. */
bool tg_is_utf8(const char *text, size_t bytes);

#endif
