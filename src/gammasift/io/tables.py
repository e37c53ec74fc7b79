"""Telling what a text table holds: events, a survey or a spectrum."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gammasift.core.arrays import Numbers
from gammasift.core.checks import require
from gammasift.core.data import Recording
from gammasift.io import compass
from gammasift.io.columns import read_columns, sample_of
from gammasift.io.dates import clock_seconds
from gammasift.io.event_table import Table, energy_columns, read_event_table, time_columns
from gammasift.io.layout import Layout
from gammasift.io.options import ReadOptions
from gammasift.io.series import LEAST_CHANNELS
from gammasift.io.source import Source
from gammasift.io.spectrum_table import holds_spectrum, read_spectrum_table
from gammasift.io.survey_table import channel_groups, read_survey_table


def read_known_table(source: Source, layout: Layout, options: ReadOptions) -> list[Recording]:
    """Empty if neither the table nor the options show what it is."""
    if named := compass.compass_layout(layout):
        return compass.read_csv(source, named, options)
    if channel_groups(layout):
        return read_survey_table(source, layout, options)
    timed = options.time_column or time_columns(layout.headings)
    # The options are for every file of a command, a background spectrum included.
    names = [name.lower() for name in layout.names]
    told = options.time_column or options.time_unit
    as_events = told and len(layout.columns) > 1 and (not names or told.lower() in names)
    if not as_events and holds_spectrum(layout):
        return read_spectrum_table(source, layout, options)
    if timed and (options.energy_column or energy_columns(layout.headings)):
        return read_as_events(source, layout, options)
    return []


def read_as_events(source: Source, layout: Layout, options: ReadOptions) -> list[Recording]:
    require(
        len(layout.columns) < LEAST_CHANNELS or options.time_column,
        "if the table's rows are spectra, add a header that numbers the channels: ch0, ch1, ...",
    )
    stamped = [
        column
        for column in range(min(len(layout.columns), LEAST_CHANNELS))
        if np.isfinite(clock_seconds(x for x in layout.sampled(column)[:9] if ":" in x)).any()
    ]

    def sample(column: int) -> Numbers:
        if column in stamped:
            return clock_seconds(layout.sampled(column))
        return sample_of(layout, column)

    def read(columns: Sequence[int]) -> Iterator[list[Numbers]]:
        for piece in read_columns(source, layout, columns, texts=stamped):
            yield [clock_seconds(cells) if cells.dtype == object else cells for cells in piece]

    headings = [
        replace(one, unit="s") if column in stamped else one
        for column, one in enumerate(layout.headings)
    ]
    return read_event_table(Table(headings, sample, read), options, format="event table")
