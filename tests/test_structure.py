"""Imports point one way."""

import ast
import subprocess
import sys
from pathlib import Path

import keras_asr

PACKAGE = Path(keras_asr.__file__).parent
LEVELS = [
    "files progress registry transcript sample keras_hook",
    "audio text formats",
    "windows metrics",
    "streaming layers data",
    "runtime decoding report_page",
    "models evaluation plotting",
    "export",
    "zoo",
    "training",
    "cli",
    "__init__ __main__",
]
LEVEL = {name: level for level, names in enumerate(LEVELS) for name in names.split()}
# The model's convenience methods hand over to the packages that do the work.
HANDED_OVER = {("models/recognizer.py", "training"), ("models/recognizer.py", "plotting")}


def imported_parts(path):
    tree = ast.parse(path.read_bytes())
    for_types = {id(n) for node in tree.body if isinstance(node, ast.If) for n in ast.walk(node)}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and id(node) not in for_types:
            for alias in node.names:
                package, part, *_ = f"{node.module}.{alias.name}".split(".")
                if package == "keras_asr" and part in LEVEL:
                    yield part


def test_no_module_imports_from_above():
    upward = set()
    for path in PACKAGE.rglob("*.py"):
        relative = path.relative_to(PACKAGE)
        own = relative.parts[0].removesuffix(".py")
        upward |= {
            (relative.as_posix(), part)
            for part in imported_parts(path)
            if part != own and LEVEL[part] >= LEVEL[own]
        }
    assert upward == HANDED_OVER


def test_importing_and_listing_load_nothing_heavy():
    program = "import sys, keras_asr; keras_asr.zoo.list_models(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"tensorflow", "keras", "numpy"} & set(loaded)
