"""Tells layers that they are being traced for another, perhaps small, machine."""

import contextlib
import contextvars
from collections.abc import Callable
from typing import Literal

from keras_asr.layers.context import setting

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


def exporting(target: Target = "cpu") -> contextlib.AbstractContextManager[None]:
    """Layers then avoid cuDNN and large temporary tensors. Their results stay the same."""
    return setting(_target, target)


def is_exporting(target: Target | None = None) -> bool:
    return _target.get() is not None and target in (None, _target.get())


def live_weights() -> contextlib.AbstractContextManager[None]:
    """The export keeps its variables, as a SavedModel does."""
    return setting(_live, True)


def folds_weights() -> bool:
    """Whether what is computed from weights alone will be stored, and not computed at each use."""
    return is_exporting() and not _live.get()


def observing(observer: Observer) -> contextlib.AbstractContextManager[None]:
    """Products with weights are then traced with a call of `observer`."""
    return setting(_observer, observer)


def report_product(inputs: object, kernel: object, transposed: bool = False) -> None:
    if observer := _observer.get():
        observer(inputs, kernel, transposed)
