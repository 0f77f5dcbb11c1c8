"""The forms in which transcripts are read and written."""

import unicodedata

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
"""Scripts written without spaces, in which each character counts as a word."""

_NOT_SPOKEN = regex.compile(r"[^\p{L}\p{M}\p{N}']+|(?<![\p{L}\p{M}\p{N}])'|'(?![\p{L}\p{N}])")
_GAP_IN_UNSPACED = regex.compile(rf"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")


def plain(text: str) -> str:
    """Lower case, without punctuation except apostrophes inside words, singly spaced.

    >>> plain("  It’s 5 O'CLOCK -- stop! ")
    "it's 5 o'clock stop"
    """
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'").replace("ʼ", "'")
    return _GAP_IN_UNSPACED.sub("", " ".join(_NOT_SPOKEN.sub(" ", text).split()))


def as_sentence(text: str) -> str:
    """Give a transcript in capitals, or in bare lower case, the look of written text.

    Whisper would otherwise spend its training on the change of style. Text in mixed case, with
    punctuation or in a script without case is left alone.

    >>> as_sentence("I THINK I'M LATE")
    "I think I'm late."
    """
    text = " ".join(text.split())
    bare = not regex.search(r"[.?!,;:]", text)
    if not (text.isupper() or (text.islower() and bare)) or regex.search(f"[{UNSPACED}]", text):
        return text
    text = regex.sub(
        r"(?<=^|[.?!] )\p{L}|(?<=^| )i(?=$|[ ',.?!])", lambda m: m[0].upper(), text.lower()
    )
    return f"{text}." if bare else text
