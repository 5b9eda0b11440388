/* Training on several processes or machines. This is the optional library tapegrad::mpi, and tapegrad.h does
 * not include it. The program starts and ends MPI itself.
 *
 * Both calls are collective: every rank makes them, also with an error pending or with NULL `params`. Every
 * rank gets the same status, and after a failure an error that says which rank failed and why. So leave a
 * loop on that status and not on `tg_error`, and no rank is left waiting. */
#ifndef TAPEGRAD_MPI_H
#define TAPEGRAD_MPI_H

#include "optim.h"

#include <mpi.h>

TG_BEGIN_API

/** Gives every rank the parameters and buffers of `root`. Order, names, shapes and dtypes must match. */
tg_status tg_mpi_broadcast(tg_context *ctx, tg_params *params, int root, MPI_Comm comm);

/** Replaces each gradient by its mean over the ranks, in one fused all-reduce. A rank without that gradient
 * counts as zeros, and a parameter that has none on any rank stays without. */
tg_status tg_mpi_average_gradients(tg_context *ctx, tg_params *params, MPI_Comm comm);

TG_END_API

#endif
