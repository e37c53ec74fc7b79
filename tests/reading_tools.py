"""Reading bytes as a file, and gathering what comes out."""

import numpy as np

from gammasift import read


class Reader:
    """Saves files in a folder, and reads them."""

    def __init__(self, folder):
        self.folder = folder

    def save(self, content, name="data"):
        (self.folder / name).write_bytes(content)
        return self.folder / name

    def runs(self, content, name="data", **options):
        return read(self.save(content, name), **options)

    def run(self, content, name="data", **options):
        (recording,) = self.runs(content, name, **options)
        return recording

    def everything(self, content, name="data", **options):
        """Events are read only when they are asked for."""
        return [list((one.raw or one.chunks)()) for one in self.runs(content, name, **options)]


def raw_rows(recording):
    (rows,) = recording.raw()
    return rows


def events_of(recording):
    """Nanoseconds, channels or else keV, and live seconds."""
    chunks = list((recording.raw or recording.chunks)())
    heights = [one.channel if recording.raw else one.energy_kev for one in chunks]
    live_s = sum((one.stop_ns - one.start_ns) * one.live_share for one in chunks) / 1e9
    return np.concatenate([one.time_ns for one in chunks]), np.concatenate(heights), live_s


def noted(recording, words):
    return any(words in note for note in recording.notes)
