"""Survey tables: a row for each interval, and a numbered column for each channel."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from gammasift.core.arrays import Floats, Numbers
from gammasift.core.checks import require
from gammasift.core.data import Recording
from gammasift.io.columns import read_columns
from gammasift.io.layout import Layout
from gammasift.io.limits import check_cells
from gammasift.io.options import ReadOptions
from gammasift.io.runs import numbered
from gammasift.io.samples import MOST_COUNTS, Sample
from gammasift.io.series import LEAST_CHANNELS, assemble, with_dropouts
from gammasift.io.source import Source
from gammasift.io.survey_metadata import Metadata, metadata_columns, read_metadata

_NUMBERED = re.compile(r"(.*?)(?<!\d)(\d{1,7})[\])]?")


def channel_groups(layout: Layout) -> list[list[int]]:
    """Each set of columns whose names count up, such as ch001, ch002 and so on, in that order."""
    by_prefix: dict[tuple[str, int], dict[int, int]] = defaultdict(dict)
    repeats: Counter[str] = Counter()
    for column, one in enumerate(layout.headings):
        if found := _NUMBERED.fullmatch(one.name[-60:]):
            by_prefix[found[1], repeats[one.name]][int(found[2])] = column
            repeats[one.name] += 1
    groups = [own for own in by_prefix.values() if len(own) >= LEAST_CHANNELS]
    for own in groups:
        require(max(own) - min(own) < len(own), "the channel columns' numbers have a gap")
    return [[own[number] for number in sorted(own)] for own in groups]


def read_survey_table(source: Source, layout: Layout, options: ReadOptions) -> list[Recording]:
    """Each spectrometer is a run: without their scales they can't be summed."""
    groups = channel_groups(layout)
    channels = [column for group in groups for column in group]
    others = sorted(set(metadata_columns(layout, options)) - set(channels))
    counts, texts = _whole_table(source, layout, channels, others)
    notes: list[str] = []
    if len(counts) > 2 and counts[-1].any() and np.allclose(counts[:-1].sum(axis=0), counts[-1]):
        counts, texts = counts[:-1], [cells[:-1] for cells in texts]
        notes.append("the last row is the total of the others, and is left out")
    metadata = read_metadata(
        layout, dict(zip(others, texts, strict=True)), len(counts), options, notes
    )
    if np.isnan(counts).any():
        notes.append("empty cells are taken as no counts")
        counts[np.isnan(counts)] = 0
    spectra = np.split(counts, np.cumsum([len(group) for group in groups[:-1]]), axis=1)
    live = [pair for pair in zip(groups, spectra, strict=True) if pair[1].any()]
    require(live, "the survey recorded no counts")
    return numbered(_run(layout, group, own, metadata, list(notes)) for group, own in live)


def _whole_table(
    source: Source, layout: Layout, channels: Sequence[int], others: Sequence[int]
) -> tuple[Floats, list[Numbers]]:
    blocks, texts, rows = [], [], 0
    for piece in read_columns(source, layout, [*channels, *others], texts=others):
        rows += len(piece[0])
        check_cells(rows, len(channels))
        block = np.array(piece[: len(channels)], np.float64).T
        filled = ~np.isnan(block).all(axis=1)
        for cells in piece[len(channels) :]:
            filled |= cells != ""
        blocks.append(np.clip(block[filled], -1, 2 * MOST_COUNTS).astype(np.float32))
        texts.append([cells[filled] for cells in piece[len(channels) :]])
    return np.concatenate(blocks), [np.concatenate(parts) for parts in zip(*texts, strict=True)]


def _run(
    layout: Layout, group: list[int], counts: Floats, metadata: Metadata, notes: list[str]
) -> Recording:
    samples = [
        Sample(
            spectrum,
            None,
            real_s=metadata.real_s[row],
            live_s=metadata.live_s[row],
            start=None if row else metadata.started,
            clock_s=metadata.clock_s[row],
            number=row,
            position_deg=(metadata.latitude_deg[row], metadata.longitude_deg[row]),
        )
        for row, spectrum in enumerate(counts)
    ]
    first, last = (layout.headings[column].name for column in (group[0], group[-1]))
    description = f"columns {first} to {last}"
    rows = with_dropouts(samples, notes)
    return assemble(rows, notes, format="survey table", description=description)
