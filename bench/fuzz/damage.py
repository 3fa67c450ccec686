"""Damages text and files at random, mostly in ways that leave them nearly right."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence

Files = dict[str, bytes]

_WORD = re.compile(r"\w+|\s+|.", re.DOTALL)
_NUMBERS = (
    *("0", "1", "-1", "2", "3", "7", "64", "65536", "0.5", "1e999", "nan", "NaN", "inf", "0x10"),
    *("2147483648", "4294967296", "9223372036854775807", "18446744073709551616", "9" * 5000),
    *("010", "09", "1_0", "\u0663", "\u00b2", "1e-400", "0x1p99999", "-0"),
)
_ODDITIES = (
    *"\"'\\\n\r\t\0 ,:;=@&#%*?/.-+<>()[]{}\u00e9\udce9\ufeff\u2028\u017f",
    *("..", "../", "/dev/zero", "~", "~nobody-here", "\\u0000", "\\ud800", "x" * 300, "[" * 200),
    *("null", "true", "[]", "{}", '""'),
)


def damaged(text: str, chance: random.Random, vocabulary: Sequence[str]) -> str:
    for _ in range(chance.choice((1, 1, 1, 2, 3, 8))):
        parts = text.splitlines(keepends=True) if chance.random() < 0.15 else _WORD.findall(text)
        parts = parts or [""]
        at, other = chance.randrange(len(parts)), chance.randrange(len(parts))
        numbers = [index for index, part in enumerate(parts) if part[:1].isdigit()]
        if numbers and chance.random() < 0.3:
            parts[chance.choice(numbers)] = chance.choice(_NUMBERS)
        else:
            copy = "".join(parts[other : other + chance.choice((1, 1, 3, 9))])
            new = chance.choice(("", copy, chance.choice(vocabulary), chance.choice(_ODDITIES)))
            parts[at : at + chance.choice((0, 1, 1, 1, 3))] = [new]
        text = "".join(parts)
    return text


def texts(samples: Sequence[str], seed: int, words: Sequence[str] = ()) -> Iterator[str]:
    chance = random.Random(seed)
    vocabulary = sorted({*words, *(word for text in samples for word in _WORD.findall(text))})
    while True:
        yield damaged(chance.choice(samples), chance, vocabulary)


def folders(
    samples: Sequence[Mapping[str, str | bytes]], seed: int, words: Sequence[str] = ()
) -> Iterator[Files]:
    """Half of the damage goes to a sample's first file. Now and then another file is lost."""
    chance = random.Random(seed)
    decoded = [{name: _text(content) for name, content in files.items()} for files in samples]
    firsts = (next(iter(files.values())) for files in decoded)
    vocabulary = sorted({*words, *(word for text in firsts for word in _WORD.findall(text))})
    while True:
        files = dict(chance.choice(decoded))
        first = next(iter(files))
        name = chance.choice((first, chance.choice(list(files))))
        if name != first and chance.random() < 0.05:
            del files[name]
        else:
            files[name] = damaged(files[name], chance, vocabulary)
        yield {name: text.encode(errors="surrogateescape") for name, text in files.items()}


def _text(content: str | bytes) -> str:
    return content if isinstance(content, str) else content.decode(errors="surrogateescape")
