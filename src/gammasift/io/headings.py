"""What a column's name says: its quantity and its unit."""

import re
from dataclasses import dataclass

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "ps": 1e-12}
KEV = {"kev": 1.0, "mev": 1e3, "ev": 1e-3}
CHANNEL = "channel"
_SPELLINGS = {
    **dict.fromkeys(("sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("msec", "millisecond", "milliseconds"), "ms"),
    **dict.fromkeys(("usec", "microsecond", "microseconds"), "us"),
    **dict.fromkeys(("nsec", "nanosecond", "nanoseconds"), "ns"),
    **dict.fromkeys(("psec", "picosecond", "picoseconds"), "ps"),
    **dict.fromkeys(("ch", "chn", "chan", "channels", "kanal", "canal", "adc"), CHANNEL),
}
# Both micro signs, and what is left of one that was saved in another encoding.
_MICRO = re.compile("[\u00b5\u03bc\ufffd](?=s)")
_WORD = re.compile(r"[a-z]+|\d+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SPLIT_VOLT = re.compile(r"(?<![a-z])([km]?e)[ _]v$")


@dataclass(frozen=True)
class Heading:
    name: str
    words: tuple[str, ...]
    """Lower case, without the unit."""
    unit: str | None

    @property
    def stem(self) -> str:
        return "".join(self.words)


def unit_named(text: str) -> str | None:
    word = _MICRO.sub("u", text).strip("()[] ").lower()
    word = _SPELLINGS.get(word, word)
    return word if word in SECONDS or word in KEV or word == CHANNEL else None


def heading(name: str) -> Heading:
    spaced = _HUMP.sub(" ", _MICRO.sub("u", name)).lower().rstrip(")] ")
    words = _WORD.findall(_SPLIT_VOLT.sub(r"\1v", spaced))
    unit = unit_named(words[-1]) if words else None
    if unit:
        words = words[:-2] if words[-2:-1] == ["in"] else words[:-1]
    return Heading(name, tuple(words), unit)
