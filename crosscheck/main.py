"""Compares ops, optimizers and files with PyTorch. Its one argument is the shared library."""

import sys

import torch
from binding import Library
from training import check_files, check_optimizers

from ops import check_ops


def main() -> int:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    tg = Library(sys.argv[1])
    print(f"tapegrad {tg.version().decode()} on {tg.isa(tg.ctx).decode()}, against PyTorch {torch.__version__}")
    print("A figure is the largest difference, as a share of the largest value in its tensor.\n")
    results = []
    for check in (check_ops, check_optimizers, check_files):
        for line, passed in check(tg):
            print("ok    " if passed else "FAILED", line)
            results.append(passed)
    print(f"\n{sum(results)} of {len(results)} checks passed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
