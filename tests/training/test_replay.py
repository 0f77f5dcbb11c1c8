import dataclasses
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.special
import tensorflow as tf
from training import toys

from keras_asr import zoo
from keras_asr.data import Corpus, replay
from keras_asr.training import Recipe, finetuning
from keras_asr.training.checkpoints import defaults_in_force
from keras_asr.training.preparation import make_batches
from keras_asr.training.recipe import overlaid
from keras_asr.training.replay import balanced, divergence, starting_predictions, suited_to
from keras_asr.training.updates import Updater
from keras_asr.training.validation import Scores, Validation
from keras_asr.training.working_copy import WorkingCopy

OLD = Corpus(dataclasses.replace(u, language="en") for u in toys.corpus(["a", "a b", "b", "b a"]))
NEW = toys.corpus(["c", "c c", "c"])


def test_the_shipped_set_is_small_and_its_held_out_speakers_are_new():
    folder = Path(replay.__file__).parent
    assert sum(file.stat().st_size for file in folder.glob("*.*")) < 6e6
    train, valid = (
        {json.loads(line)["source"] for line in (folder / name).read_bytes().splitlines()}
        for name in ("train.jsonl", "valid.jsonl")
    )
    assert not train & valid
    speakers = ({x.split("-")[0] for x in part if not x[-1].isalpha()} for part in (train, valid))
    assert not set.intersection(*speakers)
    for clip in replay.train()[::-60] + replay.valid()[::-20]:
        assert len(clip.samples()) == round(clip.seconds * 16000)
        assert clip.samples().any()


def test_a_model_replays_only_what_it_can_spell_in_its_languages(whisper):
    assert len({clip.language for clip in suited_to(whisper, replay.train())}) > 30
    assert {clip.language for clip in suited_to(zoo.build("las_pyramid"), replay.train())} == {"en"}
    assert not suited_to(toys.model(), replay.train())


@pytest.mark.parametrize("lora_rank", [0, 2])
def test_the_kl_term_compares_with_the_starting_model(lora_rank):
    model, recipe = toys.model(ctc={"weight": 0.25}), Recipe(lora_rank=lora_rank)
    batch = next(iter(make_batches(model, OLD, recipe).between(0, 1)))
    copy = WorkingCopy(model, recipe, tf.distribute.get_strategy(), replays=True)

    def chances():
        outputs = model(batch)
        ctc, frames = model.ctc(outputs["memory"])
        return scipy.special.softmax(outputs["logits"], axis=-1), np.exp(ctc), frames

    *before, frames = chances()
    random = np.random.default_rng(0)
    for variable in copy.trained:
        variable.assign_add(random.normal(0, 0.3, variable.shape))
    found = divergence(copy.model, batch, starting_predictions(copy, batch))
    copy.publish()
    steps = batch["tokens_lengths"].numpy() + 1
    expected = sum(
        share * scipy.special.rel_entr(p[row, :length], q[row, :length]).sum()
        for p, q, share, lengths in zip(
            before, chances()[:2], (0.75, 0.25), (steps, frames), strict=True
        )
        for row, length in enumerate(lengths)
    )
    assert expected > 0.1
    assert float(found) == pytest.approx(expected / steps.sum(), rel=1e-3)


def test_each_part_learns_at_its_own_rate():
    model = toys.model()
    start = {name: toys.flat(model.parts()[name].get_weights()) for name in ("encoder", "decoder")}
    fields = {"decoder_rate": 0.25, "learning_rate": 0.01, "warmup": 0, "weight_decay": 0}
    update, batches = toys.updater(model, OLD, 1, **fields)
    update(next(iter(batches)), 0)
    update.copy.publish()
    # Adam's first step moves each weight by the learning rate.
    moved = [np.abs(toys.flat(model.parts()[k].get_weights()) - x).max() for k, x in start.items()]
    assert moved == pytest.approx([0.01, 0.0025], rel=0.01)


def test_epochs_are_ranked_by_new_and_old_ability():
    best = {
        weight: min(
            [Scores(0.30, 0, 0.08), Scores(0.20, 0, 0.11), Scores(0.18, 0, 0.20)],
            key=Validation(NEW, OLD, 0.10, weight).rank,
        ).wer
        for weight in (0, 1)
    }
    assert best == {0: 0.18, 1: 0.20}


@pytest.mark.full
def test_replay_keeps_old_predictions_and_resumes_with_them(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(finetuning, "replay", SimpleNamespace(train=lambda: OLD, valid=lambda: OLD))
    monkeypatch.setattr(finetuning, "_GENERAL_WER_WORTH_KEEPING", np.inf)
    monkeypatch.setattr(Validation, "rank", lambda *_: (0, 0))  # The last epoch is kept.
    options = {"epochs": 2, "min_steps": 20, "learning_rate": 0.03, "speed": 0, "noise": 0}
    batch = next(iter(toys.model().dataset(OLD, speed=0, noise=0)))

    def drift(model):
        chances = (tf.nn.softmax(m(batch)["logits"][:, 0]) for m in (model, toys.model()))
        return np.abs(np.subtract(*chances)).mean()

    free, held, resumed = toys.model(), toys.model(), toys.model(seed=1)
    free.finetune(NEW, NEW, replay_weight=0, **options)
    before, after = capsys.readouterr().err.splitlines()[-2:]
    assert before.startswith("Before: validation WER") and "general WER" in before
    assert after.startswith("After:  validation WER") and "general WER" in after

    update, stops = Updater.__call__, [15]

    def stop_once(self, batch, step, mwer):
        if step in stops:
            raise MemoryError(stops.pop())
        return update(self, batch, step, mwer)

    monkeypatch.setattr(Updater, "__call__", stop_once)
    with pytest.raises(MemoryError):
        held.finetune(NEW, NEW, replay_weight=5, checkpoints=tmp_path, **options)
    # This model has other weights, so the starting model must come from the checkpoint.
    history = resumed.finetune(NEW, NEW, replay_weight=5, checkpoints=tmp_path, **options).history
    assert len(history["general_wer"]) == 2
    assert drift(resumed) < drift(free) / 3


def test_a_checkpoint_from_before_replay_resumes_without_it():
    stored = Path(__file__).parents[1] / "fixtures" / "checkpoint_v1"
    recipe = overlaid(defaults_in_force(stored, toys.model().config), {})
    assert (recipe.replay_weight, recipe.decoder_rate, recipe.restyle_labels) == (0, 1, False)


@pytest.mark.parametrize("ctc", [None, {}])
def test_a_replayed_sound_teaches_silence(ctc):
    model = toys.model(ctc=ctc)
    sounds = Corpus(dataclasses.replace(u, text="") for u in OLD[:2]) + OLD[2:]
    batch = next(iter(make_batches(model, sounds, Recipe()).between(0, 1)))
    copy = WorkingCopy(model, Recipe(), tf.distribute.get_strategy(), replays=True)
    for target in starting_predictions(copy, batch):
        certain = np.exp(target[:, 0, 0]) == 1  # The end token and the blank are both 0.
        assert certain.tolist() == (batch["tokens_lengths"] == 0).numpy().tolist()
        assert certain.sum() == 2


def test_other_languages_weigh_more(whisper):
    def weight(language):
        tokens = np.array([[440]], np.int32)
        batch = {
            "audio": np.zeros((1, 1600), np.float32),
            "audio_lengths": np.array([1600], np.int32),
            "tokens": tokens,
            "tokens_lengths": np.ones(1, np.int32),
            "language": np.array([whisper.languages.index(language) + 1], np.int32),
            "weight": np.ones(1, np.float32),
        }
        batch = tf.nest.map_structure(tf.constant, batch)
        own = scipy.special.log_softmax(whisper.call(batch)["logits"], axis=-1)
        uniform = np.full_like(own, -np.log(own.shape[-1]))
        plain = (np.exp(uniform) * (uniform - own)).sum()
        return float(divergence(whisper, batch, [uniform])) / plain

    weights = [weight("en"), weight("de")]
    assert weights == pytest.approx([1, 2.5], rel=0.1)  # Training masks the features.
    clips = balanced(replay.train())
    english = sum(clip.seconds for clip in clips if clip.language == "en" and clip.text)
    foreign = sum(clip.seconds for clip in clips if clip.language != "en")
    assert english == pytest.approx(foreign, rel=0.1)
