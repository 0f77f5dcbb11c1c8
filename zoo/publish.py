"""Put trained weights into the zoo, and write a model's measured figures beside its card.

python zoo/publish.py NAME [--weights run/model.keras] --test LABEL=DATA ...
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import keras_asr
from keras_asr.evaluation import Report
from keras_asr.support.registry import merged
from keras_asr.training.from_recipe import read_recipe
from keras_asr.zoo import catalog
from keras_asr.zoo.cache import exported
from keras_asr.zoo.weights import write_weights


def store(name: str, source: Path) -> None:
    """The weights of `source`, with the zoo's present defaults for searching."""
    model, recipe = keras_asr.zoo.load(source), read_recipe(name)
    config = merged(catalog.entry(name)[recipe.size], recipe.config)
    model.reconfigure(name=name, search=config.get("search", {}))
    pretrained = config["frontend"] if model.frontend.weights else None
    write_weights(model, pretrained, catalog.folder_of(name))


def fill_in(page: Path, name: str, rows: list[str]) -> None:
    """Replace what stands between the comments `<!-- name -->` and `<!-- end -->`."""
    pattern = rf"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
    text = re.sub(pattern, lambda _: "\n".join([*rows, ""]), page.read_text("utf-8"), count=1)
    page.write_text(text, "utf-8")


def with_interval(report: Report) -> str:
    low, high = report.interval
    return f"{report.wer:.1%} ({low:.1%} to {high:.1%})"


def write_figures(name: str, tests: dict[str, str], language: str | None) -> None:
    """Evaluate the default int8 export; write `figures.json` and the table in the card."""
    folder, recognizer = catalog.folder_of(name), keras_asr.zoo.recognizer(name, threads=1)
    figures: dict[str, Any] = {"megabytes": round(exported(name).stat().st_size / 1e6, 1)}
    figures["tests"] = {}
    rows = [
        "| Test set | Utterances | WER (95% interval) | CER | Sentence accuracy |",
        "|---" * 5 + "|",
    ]
    for label, source in tests.items():
        report = keras_asr.evaluate(recognizer, source, language=language, progress=True)
        right = sum(not result.words.count for result in report.utterances) / len(report.utterances)
        figures["tests"][label] = {"wer": round(report.wer, 5), "cer": round(report.cer, 5)}
        rows.append(
            f"| {label} | {len(report.utterances)} | {with_interval(report)} "
            f"| {report.cer:.1%} | {right:.1%} |"
        )
        print(name, rows[-1], flush=True)
    rows.append(
        f"\nThe default int8 export ({figures['megabytes']} MB), "
        f"scored after {report.normalizer} normalisation."
    )
    (folder / catalog.FIGURES).write_text(json.dumps(figures, indent=2) + "\n")
    fill_in(folder / "README.md", "figures", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--test", action="append", default=[], metavar="LABEL=DATA")
    parser.add_argument("--language")
    options = parser.parse_args()
    if options.weights:
        store(options.name, options.weights)
    if options.test:
        tests = dict(test.split("=", 1) for test in options.test)
        write_figures(options.name, tests, options.language)
