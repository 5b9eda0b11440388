#!/usr/bin/env bash
# Cross-compiles the backends for 64-bit Arm, and runs the NEON kernels' tests under qemu-user.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

if [[ $(uname -m) == aarch64 ]]; then
    echo "Skipped: this machine is 64-bit Arm, so ./run test runs NEON. AVX2 and AVX-512 were not compiled."
    exit
fi

need cmake ninja-build gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
folder=$root/build/aarch64
quietly cmake -S "$root/tests/kernels/alone" -B "$folder" -G Ninja -DCMAKE_BUILD_TYPE=Release -DTAPEGRAD_WERROR=ON \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc
quietly cmake --build "$folder"

export TG_TEST_NO_FORK="qemu-user 7.2 crashes when a forked child starts a thread"
qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu "$folder/tests/test_kernels" neon "$@"
