"""Tells layers that they are being traced for another, perhaps small, machine."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import Literal

EXACT = "never_quantised"
"""Constants that are read under this name scope stay in float32."""

Observer = Callable[[object, object, bool], None]
"""Takes inputs `[n, d]`, their kernel `[d, outputs]`, and whether that is stored transposed."""

Target = Literal["cpu", "gpu"]

_target: contextvars.ContextVar[Target | None] = contextvars.ContextVar("target", default=None)
_live = contextvars.ContextVar("live", default=False)
_observer: contextvars.ContextVar[Observer | None] = contextvars.ContextVar(
    "observer", default=None
)


@contextlib.contextmanager
def exporting(target: Target = "cpu") -> Iterator[None]:
    """Layers then avoid cuDNN and large temporary tensors. Their results stay the same."""
    token = _target.set(target)
    try:
        yield
    finally:
        _target.reset(token)


def is_exporting(target: Target | None = None) -> bool:
    return _target.get() is not None and target in (None, _target.get())


@contextlib.contextmanager
def live_weights() -> Iterator[None]:
    """The export keeps its variables, as a SavedModel does."""
    token = _live.set(True)
    try:
        yield
    finally:
        _live.reset(token)


def folds_weights() -> bool:
    """Whether what is computed from weights alone will be stored, and not computed at each use."""
    return is_exporting() and not _live.get()


@contextlib.contextmanager
def observing(observer: Observer) -> Iterator[None]:
    """Products with weights are then traced with a call of `observer`."""
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)


def report_product(inputs: object, kernel: object, transposed: bool = False) -> None:
    if observer := _observer.get():
        observer(inputs, kernel, transposed)
