"""Score the ten small models by their decoders alone and with CTC, and write the page.

python zoo/compare.py LIBRISPEECH/test-clean.jsonl RUNS     # resumes from the files in RUNS
"""

import argparse
import itertools
import pickle
from pathlib import Path
from unittest import mock

import numpy as np
from matplotlib.figure import Figure
from publish import fill_in, with_interval

import keras_asr
from keras_asr.data import Corpus, Utterance
from keras_asr.evaluation import Report
from keras_asr.evaluation.plotting import alignment
from keras_asr.training.preparation import spread
from keras_asr.zoo import catalog

DOCS = Path(__file__).parents[1] / "docs"
SECONDS = (0, 4, 8, 12, 18)
PER_BIN = 40
CTC_WEIGHT = 0.3
OTHER_BUDGETS = ("las_pyramid", "las_whisper", "syllable_transformer")


def sample(test: Corpus) -> Corpus:
    bins = ([x for x in test if a < x.seconds <= b] for a, b in itertools.pairwise(SECONDS))
    return Corpus(x for rows in bins for x in spread(Corpus(rows), PER_BIN))


def scored(name: str, test: Corpus, path: Path) -> list[Report]:
    """By the decoder alone, then with CTC. Neither uses a language model."""
    if not path.exists():
        model = keras_asr.zoo.load(name)
        weight = 0 if model.ctc_tokenizer else CTC_WEIGHT
        joint = {"beam": 4, "language_model_weight": 0, "ctc_weight": weight}
        alone = joint | {"ctc_weight": 0, "recover_unknown": False}
        # Cutting at pauses would hide how a decoder copes with length.
        with mock.patch.object(type(model.family), "endpoint", None):
            reports = [keras_asr.evaluate(model, test, **search) for search in (alone, joint)]
        path.write_bytes(pickle.dumps(reports))
    return pickle.loads(path.read_bytes())


def by_length(report: Report) -> list[str]:
    bins = (
        tuple(x for x in report.utterances if low < x.utterance.seconds <= high)
        for low, high in itertools.pairwise(SECONDS)
    )
    return [f"{Report(results, report.normalizer).wer:.1%}" for results in bins]


def draw(names: list[str], utterance: Utterance, path: Path) -> None:
    figure = Figure(figsize=(12, 2.6 * -(-len(names) // 4)), layout="constrained")
    for place, name in enumerate(names, 1):
        model = keras_asr.zoo.load(name)
        labels, weights = alignment(model, utterance.samples(), utterance.text)
        axes = figure.add_subplot(-(-len(names) // 4), 4, place, title=name)
        extent = (0, weights.shape[-1] * model.frame_seconds, len(labels) - 0.5, -0.5)
        axes.imshow(np.mean(weights, axis=0), "Blues", aspect="auto", extent=extent, vmin=0)
        axes.set_yticks(range(len(labels)), labels, fontsize=7)
    figure.savefig(path, dpi=70)


def table(header: list[str], rows: list[list[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]


def write_page(source: Path, runs: Path) -> None:
    test = sample(keras_asr.data.load(source))
    names = [x for x in catalog.names() if "mobile" in catalog.entry(x) and x not in OTHER_BUDGETS]
    runs.mkdir(parents=True, exist_ok=True)
    reports = {name: scored(name, test, runs / f"{name}.pickle") for name in names}
    page = DOCS / "comparison.md"
    rows = [[f"`{name}`", *map(with_interval, pair)] for name, pair in reports.items()]
    fill_in(page, "models", table(["Model", "Decoder alone", "With CTC"], rows))
    bins = [f"{low} to {high} s" for low, high in itertools.pairwise(SECONDS)]
    for place, key in enumerate(("alone", "joint")):
        rows = [[f"`{name}`", *by_length(pair[place])] for name, pair in reports.items()]
        fill_in(page, key, table(["Model", *bins], rows))
    draw(names, min(test, key=lambda x: abs(len(x.text.split()) - 7)), DOCS / "models.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", type=Path)
    parser.add_argument("runs", type=Path)
    options = parser.parse_args()
    write_page(options.test, options.runs)
