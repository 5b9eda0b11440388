#include "backends/cpu/vector/install.h"
#include "backends/cpu/vector/simd.h"

void TG_ISA_NAME(tg_install_matrix)(tg_kernel_fn *table) {
    (void)table;
}
