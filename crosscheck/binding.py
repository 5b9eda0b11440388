"""Calls the shared library through ctypes. The signatures are read from the public headers."""

import ctypes
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

HEADERS = Path(__file__).resolve().parent.parent / "include" / "tapegrad"

# In the order of tg_dtype.
DTYPES = [
    torch.float32,
    torch.float64,
    torch.float16,
    torch.bfloat16,
    torch.int32,
    torch.int64,
    torch.uint8,
    torch.bool,
    torch.complex64,
    torch.complex128,
]
CREATE_GRAPH = 2

Handle = int


class Dims(ctypes.Structure):
    _fields_ = [("count", ctypes.c_int), ("at", ctypes.c_int64 * 8)]


class LibraryError(Exception):
    """An error that the library raised."""


def declarations(header: Path) -> dict[str, tuple[str, str]]:
    """Each function's result type and parameters."""
    found = re.findall(r"^(\w[\w ]*[ *])(tg_\w+)\(([^;()]*)\);", header.read_text(), re.MULTILINE)
    return {name: (result, parameters) for result, name, parameters in found}


def c_type(declaration: str) -> Any:
    if "*" in declaration:
        return ctypes.c_char_p if "char" in declaration.split() else ctypes.c_void_p
    by_name = {
        "void": None,
        "bool": ctypes.c_bool,
        "double": ctypes.c_double,
        "int64_t": ctypes.c_int64,
        "uint64_t": ctypes.c_uint64,
        "size_t": ctypes.c_size_t,
        "tg_scope": ctypes.c_uint64,
        "tg_dims": Dims,
    }
    return by_name.get(declaration.split()[0], ctypes.c_int)


def c_value(value: Any) -> Any:
    """A tuple is a tg_dims, and a list is an array of tensors."""
    if isinstance(value, tuple):
        return Dims(len(value), value)
    if isinstance(value, list):
        return (ctypes.c_void_p * len(value))(*value)
    if isinstance(value, torch.dtype):
        return DTYPES.index(value)
    return str(value).encode() if isinstance(value, str | Path) else value


class Library:
    """One CPU context. `tg.add(a, b)` calls tg_add, and raises the error that it leaves."""

    def __init__(self, path: str) -> None:
        self.shared = ctypes.CDLL(path)
        self.signatures = {name: types for file in HEADERS.glob("*.h") for name, types in declarations(file).items()}
        self.ctx: Handle = self.unchecked("tg_open", "cpu")

    def unchecked(self, name: str, *arguments: Any) -> Any:
        result, parameters = self.signatures[name]
        function = getattr(self.shared, name)
        function.restype = c_type(result)
        function.argtypes = [c_type(parameter) for parameter in parameters.split(",") if parameter != "void"]
        return function(*map(c_value, arguments))

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def checked(*arguments: Any) -> Any:
            result = self.unchecked(f"tg_{name}", *arguments)
            if message := self.unchecked("tg_error_message", self.ctx):
                self.unchecked("tg_clear_error", self.ctx)
                raise LibraryError(message.decode())
            return result

        return checked

    def put(self, tensor: torch.Tensor) -> Handle:
        """A copy, which needs a gradient if the original does."""
        dense = tensor.detach().contiguous()
        handle: Handle = getattr(self, "from")(self.ctx, dense.dtype, (*dense.shape,), dense.data_ptr(), dense.nbytes)
        if tensor.requires_grad:
            self.set_requires_grad(handle, True)
        return handle

    def get(self, handle: Handle) -> torch.Tensor:
        shape = self.shape(handle)
        tensor = torch.empty(shape.at[: shape.count], dtype=DTYPES[self.dtype_of(handle)])
        self.read(handle, tensor.data_ptr(), tensor.nbytes)
        return tensor

    def differentiate(self, output: Handle, seed: Handle, inputs: Sequence[Handle]) -> list[Handle]:
        gradients = (ctypes.c_void_p * len(inputs))()
        self.gradients(output, seed, list(inputs), len(inputs), CREATE_GRAPH, gradients)
        return list(gradients)
