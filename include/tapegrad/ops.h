/* Ops. Each returns a new tensor, and each float result can be differentiated to any order.
 *
 * Operands share one dtype: nothing is converted implicitly. Elementwise operands broadcast as in NumPy.
 * Labels and indices are u8, i32 or i64, and are checked. Ops that produce indices or counts give i64. */
#ifndef TAPEGRAD_OPS_H
#define TAPEGRAD_OPS_H

#include "types.h"

TG_BEGIN_API

/* ---- Views ---- */

/** The same elements in another shape. One extent may be -1. Copies only when no view can do it. */
tg_tensor *tg_reshape(tg_tensor *x, tg_dims shape);

/** A view with two axes swapped, or with all axes in the given order. */
tg_tensor *tg_transpose(tg_tensor *x, int a, int b);
tg_tensor *tg_permute(tg_tensor *x, tg_dims axes);

/** A view of x[start:stop:step] along an axis. As in Python, negative bounds count from the end and bounds
 * past an end are clipped. The step is positive. */
tg_tensor *tg_slice(tg_tensor *x, int axis, int64_t start, int64_t stop, int64_t step);

/** A view of one position of an axis, which the result lacks. A negative index counts from the end. */
tg_tensor *tg_select(tg_tensor *x, int axis, int64_t index);

/** A broadcast view. An extent of -1 keeps the axis as it is. */
tg_tensor *tg_expand(tg_tensor *x, tg_dims shape);

/** A view without an axis, if its length is 1, or with a new axis of length 1. */
tg_tensor *tg_squeeze(tg_tensor *x, int axis);
tg_tensor *tg_unsqueeze(tg_tensor *x, int axis);

/** x in row-major order: a view if it already is, and otherwise a copy. */
tg_tensor *tg_contiguous(tg_tensor *x);

/** x in another dtype: a view if it is the same. Floats round to nearest even. Floats become integers by
 * truncation, saturating, with NaN as 0. Complex converts to complex only. */
tg_tensor *tg_cast(tg_tensor *x, tg_dtype dtype);

/* ---- The four backward operators, and the ops whose rules they are ---- */

/** The arcsine, and its gradient dy / sqrt(1 - x²). `dy` and `x` have equal shapes and dtypes. */
tg_tensor *tg_asin(tg_tensor *x);
tg_tensor *tg_asin_grad(tg_tensor *dy, tg_tensor *x);

/** x·σ(x), and its gradient dy·σ(x)·(1 + x·σ(-x)). `dy` and `x` broadcast, and may mix f32, f16 and bf16,
 * which gives f32. */
tg_tensor *tg_silu(tg_tensor *x);
tg_tensor *tg_silu_grad(tg_tensor *dy, tg_tensor *x);

/** Adds row j of a (G, H) bias to each row of group j. `x` is (N, H) with i32 or i64 `groups` of shape (G)
 * that cover its rows exactly, or (G, C, H) with none. */
tg_tensor *tg_grouped_bias_add(tg_tensor *x, tg_tensor *bias, tg_tensor *groups_or_null, tg_group_mode mode);

/** The gradient of that bias: the (G, H) sums of each group's rows. An empty group gives zeros. */
tg_tensor *tg_grouped_bias_add_grad(tg_tensor *dy, tg_tensor *groups_or_null, tg_group_mode mode);

/** Mirrors the last axis outwards by {left, right}, or the last two by {left, right, top, bottom}.
 * Each pad is at least 0 and less than its axis' length. */
tg_tensor *tg_reflection_pad(tg_tensor *x, tg_dims padding);

/** Its gradient: adds each padded position of `dy` onto the one that it mirrors. */
tg_tensor *tg_reflection_pad_grad(tg_tensor *dy, tg_dims padding);

/* ---- Elementwise ---- */

/** Arithmetic. All but `tg_div` take integers too, which wrap round. */
tg_tensor *tg_add(tg_tensor *a, tg_tensor *b);
tg_tensor *tg_sub(tg_tensor *a, tg_tensor *b);
tg_tensor *tg_mul(tg_tensor *a, tg_tensor *b);
tg_tensor *tg_div(tg_tensor *a, tg_tensor *b);

/** The larger or the smaller of each pair. NaN wins, and a tie shares the gradient equally. */
tg_tensor *tg_maximum(tg_tensor *a, tg_tensor *b);
tg_tensor *tg_minimum(tg_tensor *a, tg_tensor *b);

/** Arithmetic with a constant. An integer tensor takes a whole number that its dtype can hold. */
tg_tensor *tg_add_scalar(tg_tensor *x, double value);
tg_tensor *tg_mul_scalar(tg_tensor *x, double value);

/** x to a constant power. */
tg_tensor *tg_pow_scalar(tg_tensor *x, double exponent);

/** x limited to [low, high]. Either may be infinite. NaN stays NaN. */
tg_tensor *tg_clamp(tg_tensor *x, double low, double high);

/** -x and |x|, for floats and integers. */
tg_tensor *tg_neg(tg_tensor *x);
tg_tensor *tg_abs(tg_tensor *x);

/** Functions of floats. `tg_rsqrt` is 1 / sqrt(x). */
tg_tensor *tg_exp(tg_tensor *x);
tg_tensor *tg_log(tg_tensor *x);
tg_tensor *tg_sqrt(tg_tensor *x);
tg_tensor *tg_rsqrt(tg_tensor *x);
tg_tensor *tg_sin(tg_tensor *x);
tg_tensor *tg_cos(tg_tensor *x);
tg_tensor *tg_acos(tg_tensor *x);
tg_tensor *tg_atan(tg_tensor *x);

/** Activations. `tg_gelu` is the exact form, with erf. */
tg_tensor *tg_tanh(tg_tensor *x);
tg_tensor *tg_sigmoid(tg_tensor *x);
tg_tensor *tg_relu(tg_tensor *x);
tg_tensor *tg_gelu(tg_tensor *x);

/** silu(first half of the last axis) · second half. */
tg_tensor *tg_swiglu(tg_tensor *x);

/** Comparisons, which give `TG_BOOL`. */
tg_tensor *tg_eq(tg_tensor *a, tg_tensor *b);
tg_tensor *tg_ne(tg_tensor *a, tg_tensor *b);
tg_tensor *tg_lt(tg_tensor *a, tg_tensor *b);
tg_tensor *tg_le(tg_tensor *a, tg_tensor *b);
tg_tensor *tg_gt(tg_tensor *a, tg_tensor *b);
tg_tensor *tg_ge(tg_tensor *a, tg_tensor *b);

/** `a` where the `TG_BOOL` condition holds, and `b` elsewhere. */
tg_tensor *tg_where(tg_tensor *condition, tg_tensor *a, tg_tensor *b);

/* ---- Reductions ---- */

/** Reduce the listed axes, or `TG_ALL_AXES`. An empty list reduces nothing. Integers and bools sum to i64.
 * Tied maxima share the gradient equally. */
tg_tensor *tg_sum(tg_tensor *x, tg_dims axes, bool keep_axes);
tg_tensor *tg_mean(tg_tensor *x, tg_dims axes, bool keep_axes);
tg_tensor *tg_amax(tg_tensor *x, tg_dims axes, bool keep_axes);

/** The position of the first maximum along an axis. NaN counts as the largest value. */
tg_tensor *tg_argmax(tg_tensor *x, int axis);

/** The positions that would sort an axis. Stable, and NaN counts as the largest value. */
tg_tensor *tg_argsort(tg_tensor *x, int axis, bool descending);

/** How often each of 0 to bins - 1 occurs in `ids`. */
tg_tensor *tg_bincount(tg_tensor *ids, int64_t bins);

/* ---- Joining and indexing ---- */

/** Joins tensors along an axis. */
tg_tensor *tg_cat(tg_tensor *const *parts, int count, int axis);

/** The slices of an axis that a list of indices names. */
tg_tensor *tg_index_select(tg_tensor *x, int axis, tg_tensor *index);

/** x with slice i of `source` added to slice index[i]. Repeated indices add up. */
tg_tensor *tg_index_add(tg_tensor *x, int axis, tg_tensor *index, tg_tensor *source);

/** Picks single elements along an axis: for axis 1, result[i][j] = x[i][index[i][j]]. */
tg_tensor *tg_gather(tg_tensor *x, int axis, tg_tensor *index);

/** The rows of a (count, width) table for `ids` of any shape: (..., width). */
tg_tensor *tg_embedding(tg_tensor *table, tg_tensor *ids);

/* ---- Layers ---- */

/** The matrix product, with NumPy's rules for vectors and for broadcast batches. */
tg_tensor *tg_matmul(tg_tensor *a, tg_tensor *b);

/** x·weightᵀ + bias, for x (..., in), weight (out, in) and bias (out). */
tg_tensor *tg_linear(tg_tensor *x, tg_tensor *weight, tg_tensor *bias_or_null);

/** A linear map for each group of rows: x is (N, in), and weights is (G, out, in). */
tg_tensor *tg_grouped_linear(tg_tensor *x, tg_tensor *weights, tg_tensor *groups, tg_group_mode mode);

/** Convolution, 1d or 2d by the weight's rank: x is (N, C, ...) or (C, ...), and weight is
 * (out, C / groups, ...). Each list has a value per spatial axis, or one for all. Pads with zeros. */
tg_tensor *tg_conv(tg_tensor *x, tg_tensor *weight, tg_tensor *bias_or_null, tg_dims stride, tg_dims padding,
                   tg_dims dilation, int groups);

/** Normalise x over its last axes, as many as the weight has, then scale and shift it. */
tg_tensor *tg_rms_norm(tg_tensor *x, tg_tensor *weight, double eps);
tg_tensor *tg_layer_norm(tg_tensor *x, tg_tensor *weight, tg_tensor *bias_or_null, double eps);

/** softmax(q·kᵀ / sqrt(width))·v, for operands (..., time, width) whose leading axes broadcast. A true entry
 * of the `TG_BOOL` mask may be attended to, and `causal` aligns the last query with the last key. A query
 * that may attend to nothing gives zeros. */
tg_tensor *tg_attention(tg_tensor *q, tg_tensor *k, tg_tensor *v, tg_tensor *mask_or_null, bool causal);

/** Zeroes each element with probability p, and scales the rest by 1 / (1 - p). To evaluate, pass 0. */
tg_tensor *tg_dropout(tg_tensor *x, double p);

/** Probabilities along an axis, and their logarithms. */
tg_tensor *tg_softmax(tg_tensor *x, int axis);
tg_tensor *tg_log_softmax(tg_tensor *x, int axis);

/* ---- Losses ---- */

/** -log softmax(logits)[label], with classes on the last axis: the mean, or each value. The label -100 is
 * ignored: its loss is 0, and the mean is over the rest. */
tg_tensor *tg_cross_entropy(tg_tensor *logits, tg_tensor *labels);
tg_tensor *tg_cross_entropy_each(tg_tensor *logits, tg_tensor *labels);

/** The mean binary cross-entropy of σ(logits), and the mean squared error. The shapes must be equal. */
tg_tensor *tg_bce_with_logits(tg_tensor *logits, tg_tensor *targets);
tg_tensor *tg_mse_loss(tg_tensor *prediction, tg_tensor *target);

TG_END_API

#endif
