"""Put trained weights into the zoo, and write a model's measured figures beside its card.

python zoo/publish.py NAME [--weights run/model.keras] --test LABEL=DATA ...
"""

import argparse
import io
import json
import re
import zipfile
from pathlib import Path

import h5py
import numpy as np

import keras_asr
from keras_asr.files import atomic_output
from keras_asr.zoo import catalog
from keras_asr.zoo.cache import exported


def store_in_half_precision(source: Path, target: Path) -> None:
    """A `.keras` file at half the size and without an optimiser. Keras widens it on loading."""
    with atomic_output(target) as temporary:
        keras_asr.zoo.load(source).save(temporary)
        with zipfile.ZipFile(temporary) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        narrowed = io.BytesIO()
        with (
            h5py.File(io.BytesIO(members["model.weights.h5"])) as old,
            h5py.File(narrowed, "w") as new,
        ):

            def copy(name: str, item: h5py.HLObject) -> None:
                if isinstance(item, h5py.Group):
                    new.require_group(name).attrs.update(item.attrs)
                else:
                    new[name] = item[()].astype(
                        np.float16 if item.dtype == np.float32 else item.dtype
                    )

            old.visititems(copy)
        with zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in (members | {"model.weights.h5": narrowed.getvalue()}).items():
                archive.writestr(name, content)


def write_figures(name: str, tests: dict[str, str], language: str | None) -> None:
    """Evaluate the default int8 export; write `figures.json` and the table in the card."""
    folder, recognizer = catalog.folder_of(name), keras_asr.zoo.recognizer(name, threads=1)
    figures = {"megabytes": round(exported(name).stat().st_size / 1e6, 1), "tests": {}}
    rows = ["| Test set | Utterances | WER | 95% interval | CER |", "|---|---|---|---|---|"]
    for label, source in tests.items():
        report = keras_asr.evaluate(recognizer, source, language=language, progress=True)
        figures["tests"][label] = {"wer": round(report.wer, 5), "cer": round(report.cer, 5)}
        low, high = report.interval
        rows.append(
            f"| {label} | {len(report.utterances)} | {report.wer:.2%} "
            f"| {low:.1%} to {high:.1%} | {report.cer:.2%} |"
        )
        print(rows[-1], flush=True)
    rows.append(
        f"\nThe default int8 export ({figures['megabytes']} MB), "
        f"scored after {report.normalizer} normalisation."
    )
    (folder / "figures.json").write_text(json.dumps(figures, indent=2) + "\n")
    card = folder / "README.md"
    table = "\n".join(rows)
    card.write_text(
        re.sub(
            r"(?s)(<!-- figures -->\n).*?(<!-- end -->)",
            rf"\g<1>{table}\n\2",
            card.read_text("utf-8"),
        ),
        "utf-8",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--test", action="append", default=[], metavar="LABEL=DATA")
    parser.add_argument("--language")
    options = parser.parse_args()
    if options.weights:
        store_in_half_precision(options.weights, catalog.folder_of(options.name) / catalog.WEIGHTS)
    if options.test:
        write_figures(
            options.name, dict(test.split("=", 1) for test in options.test), options.language
        )
