#!/usr/bin/env bash
# ./run emulate [options] COMMAND...: see tests/emulator/run.sh.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

build release emulator
exec "$root/build/release/emulator/run" "$@"
