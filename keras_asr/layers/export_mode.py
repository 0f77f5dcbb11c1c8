"""Tells layers that they are being traced for another, perhaps small, machine."""

import contextlib
import contextvars
from collections.abc import Iterator

EXACT = "never_quantised"
"""Constants that are read under this name scope stay in float32."""

_exporting = contextvars.ContextVar("exporting", default=False)


@contextlib.contextmanager
def exporting() -> Iterator[None]:
    """Layers then avoid cuDNN and large temporary tensors. Their results stay the same."""
    token = _exporting.set(True)
    try:
        yield
    finally:
        _exporting.reset(token)


def is_exporting() -> bool:
    return _exporting.get()
