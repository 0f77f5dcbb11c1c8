"""Settings that hold for the length of a `with` block."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar


@contextlib.contextmanager
def setting[Value](variable: ContextVar[Value], value: Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
