"""Checks on XML before any parser sees it."""

import re

from gammasift.core.checks import require
from gammasift.io.limits import MAX_CELLS, MAX_XML_DEPTH

# Instruments write XML that a strict parser refuses, so tags are counted, not validated.
# Every branch consumes what it scans, which keeps the time linear.
_TOKEN = re.compile(
    rb"""<(?: !--.*?(?:-->|\Z) | !\[CDATA\[.*?(?:\]\]>|\Z) | \?.*?(?:\?>|\Z)
           | (?P<tag>[^!?<>](?:[^<>"']++|"[^"<]*+"?|'[^'<]*+'?)*) )""",
    re.DOTALL | re.VERBOSE,
)
_ZERO_RUN = re.compile(rb"[\s>]0\s++(\d{3,18})\b")


def check_markup(data: bytes, file_format: str) -> None:
    require(b"<!ENTITY" not in data, "the XML defines entities, which no spectrum file needs")
    depth, root = 0, b""
    for token in _TOKEN.finditer(data):
        tag = token["tag"]
        if tag and not tag.endswith(b"/"):
            root = root or b"".join(tag.split()[:1])
            depth = max(0, depth - 1) if tag.startswith(b"/") else depth + 1
            require(depth <= MAX_XML_DEPTH, f"the XML is nested over {MAX_XML_DEPTH} deep")
    # SpecUtils would return the first part of a cut file as if it were the whole.
    closed = not depth or b"</" + root in data[-(1 << 16) :]
    require(closed, f"the {file_format} file is truncated: its closing tag is missing")
    if b"CountedZeroes" in data:
        zeros = sum(int(run[1]) for run in _ZERO_RUN.finditer(data))
        require(zeros <= MAX_CELLS, f"its runs of zeros come to over {MAX_CELLS:,} channels")
