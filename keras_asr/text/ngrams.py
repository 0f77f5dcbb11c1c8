"""Estimating a pruned Kneser-Ney language model from token ids."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

SHARE_SCALE = 70.0
"""A share is stored in one byte, as this times the square root of its negative logarithm."""

_TOKENS_PER_ENTRY_TO_DROP_SINGLETONS = 2
_UNSEEN_COUNT = 0.1
_DISCOUNT = 0.8


class Trie(NamedTuple):
    """Each node is an n-gram, and its children continue it. Node 0 is every one that is not kept.

    A context gives each of its children a share of the probability. What is left is shared out by
    the next shorter context, and last by `unigrams`.

    Attributes:
        unigrams: `[vocabulary]` probabilities.
        roots: `[vocabulary]`, the node of each token alone.
        tokens, shares: each node's last token, and its coded share.
        children: those of node i are the nodes from `children[i]` up to `children[i + 1]`.
    """

    unigrams: np.ndarray
    roots: np.ndarray
    tokens: np.ndarray
    shares: np.ndarray
    children: np.ndarray


@dataclass
class _Level:
    """The n-grams of one length, sorted by `parent` (all but the last token) and then by `token`.

    `parent` and `suffix` (all but the first token) are places in the level below. `rare` counts,
    for each place there, the continuations that were too rare to be listed.
    """

    parent: np.ndarray
    token: np.ndarray
    suffix: np.ndarray
    count: np.ndarray
    rare: np.ndarray
    kept: np.ndarray = field(init=False)

    def by_parent(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.parent, values, len(self.rare))

    def interpolated(self, below: np.ndarray) -> np.ndarray:
        """Each n-gram's probability after its parent, given those of the level below."""
        discounts = _discounts(self.count)
        totals = self.by_parent(self.count) + self.rare + 1e-9
        spare = self.by_parent(discounts) + _DISCOUNT * self.rare
        mass = self.count - discounts + spare[self.parent] * below[self.suffix]
        return mass / totals[self.parent]


def estimate(stream: np.ndarray, size: int, end_id: int, order: int, entries: int) -> Trie:
    """Keep the `entries` most telling n-grams of `stream`: sentences between tokens `end_id`."""
    least = 2 if len(stream) > _TOKENS_PER_ENTRY_TO_DROP_SINGLETONS * entries else 1
    counts = np.bincount(stream, minlength=size).astype(float)
    levels = _counted(stream, size, end_id, order, least)
    _choose(levels, _normalized(counts), entries)
    unigrams = _normalized(_give_back(levels, counts))
    return _packed(levels, unigrams, counts > 0)


def _discounts(counts: np.ndarray) -> np.ndarray:
    return np.minimum(counts, _DISCOUNT * counts**0.4)


def _normalized(counts: np.ndarray) -> np.ndarray:
    return (counts + _UNSEEN_COUNT) / (counts + _UNSEEN_COUNT).sum()


def _counted(stream: np.ndarray, size: int, end_id: int, order: int, least: int) -> list[_Level]:
    """Bigrams and longer. `places` says where in the last level each token's n-gram lies."""
    levels, places, starts, below = [], stream.astype(np.int32), np.arange(len(stream) - 1), size
    for length in range(2, order + 1):
        tokens = stream[starts + length - 1]
        keys, inverse, counts = np.unique(
            places[starts].astype(np.int64) * size + tokens, return_inverse=True, return_counts=True
        )
        suffixes = np.empty(len(keys), np.int32)
        suffixes[inverse] = places[starts + 1]
        common = counts >= least
        rare = np.bincount(keys[~common] // size, counts[~common], below)
        parents, last = np.divmod(keys[common], size)
        levels.append(_Level(parents, last, suffixes[common], counts[common].astype(float), rare))
        places[starts], below = (np.cumsum(common) - 1)[inverse], len(parents)
        starts = starts[common[inverse] & (tokens != end_id)]
    return levels


def _choose(levels: list[_Level], below: np.ndarray, entries: int) -> None:
    """Keep those that most raise the text's likelihood over backing off, and their parents."""
    gains = []
    for level in levels:
        probabilities = level.interpolated(below)
        ratios = np.maximum(probabilities / below[level.suffix], 1)
        gains.append((level.count - _discounts(level.count)) * (np.log(ratios) - 1 + 1 / ratios))
        below = probabilities
    for depth in range(len(levels) - 1, 0, -1):
        np.maximum.at(gains[depth - 1], levels[depth].parent, gains[depth])
    ranked = np.sort(np.concatenate(gains))[::-1]
    threshold = ranked[entries] if entries < len(ranked) else -np.inf
    for level, gain in zip(levels, gains, strict=True):
        level.kept = gain > threshold


def _give_back(levels: list[_Level], unigram_counts: np.ndarray) -> np.ndarray:
    """Leave each n-gram only the count that no longer, kept one explains (Siivola et al.)."""
    explained: np.ndarray | float = 0.0
    for level in reversed(levels):
        level.count = np.maximum(level.count - explained, 0)
        explained = explained + (level.count - _discounts(level.count)) * level.kept
        explained = np.bincount(level.suffix, explained, len(level.rare))
    return np.maximum(unigram_counts - explained, 0)


def _packed(levels: list[_Level], unigrams: np.ndarray, seen: np.ndarray) -> Trie:
    tokens, codes, fan_outs = [np.zeros(1 + seen.sum())], [np.zeros(1 + seen.sum())], [np.zeros(1)]
    below, kept_below = unigrams, seen
    for level in levels:
        wanted, backed_off = level.interpolated(below), below[level.suffix]
        left, room = (1 - level.by_parent(x * level.kept) for x in (wanted, backed_off))
        backoff = np.minimum(left / np.maximum(room, 1e-9), 1)[level.parent]
        shares = np.clip(wanted - backoff * backed_off, 1e-9, None)
        shares /= np.maximum(level.by_parent(shares * level.kept) / 0.999, 1)[level.parent]
        # Rounding each share down leaves some probability for every token.
        code = np.ceil(SHARE_SCALE * np.sqrt(-np.log(np.minimum(shares, 1)))).clip(1, 255)
        shares = np.exp(-np.square(code / SHARE_SCALE)) * level.kept
        below = shares + (1 - level.by_parent(shares))[level.parent] * backed_off
        tokens.append(level.token[level.kept])
        codes.append(code[level.kept])
        fan_outs.append(level.by_parent(level.kept)[kept_below])
        kept_below = level.kept
    children = np.cumsum(np.concatenate([[len(tokens[0])], *fan_outs]))
    return Trie(
        unigrams, np.cumsum(seen) * seen, np.concatenate(tokens), np.concatenate(codes), children
    )
