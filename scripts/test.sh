#!/usr/bin/env bash
# ./run test [ctest options]
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

need dataset-fashion-mnist
build release
cd "$root"
ctest --preset release -j "$(nproc)" "$@"
