"""Choosing a reader by what a file holds. Readers load when met, to keep start-up short."""

from pathlib import Path

from gammasift.core.data import Recording
from gammasift.core.errors import InputError
from gammasift.io import specutils, text_spectra
from gammasift.io.layout import find_layout
from gammasift.io.options import ReadOptions
from gammasift.io.recognise import signed_format
from gammasift.io.source import Source, open_source
from gammasift.io.spectrum_table import holds_spectrum, read_spectrum_table


def is_hdf5(path: Path) -> bool:
    return signed_format(open_source(path).head) == "HDF5"


def read_recordings(path: Path, options: ReadOptions) -> list[Recording]:
    source = open_source(path)
    match signed_format(source.head):
        case None | "ARAM":
            return _unsigned(source, options)
        case "HDF5":
            from gammasift.io.radai import read_runs

            return read_runs(path)
        case "result XML":
            from gammasift.io.result_data import read_xml

            return read_xml(source)
        case "NPES JSON":
            from gammasift.io.result_data import read_npes

            return read_npes(source)
        case "IEC 61455":
            return text_spectra.read_iec(source)
        case "AtomSpectra text":
            return text_spectra.read_atomspectra(source)
        case "LSRM SPE":
            return text_spectra.read_lsrm(source)
        case (
            "Parquet"
            | "CoMPASS BIN"
            | "ORTEC LIS"
            | "Radiacode spectrogram"
            | "Radiacode log"
            | "PEI header"
        ):
            raise InputError("not a format that gammasift reads")
        case file_format:
            return specutils.read_signed(source, file_format)


def _unsigned(source: Source, options: ReadOptions) -> list[Recording]:
    layout = find_layout(source)
    if layout and holds_spectrum(layout):
        return read_spectrum_table(source, layout, options)
    if recordings := specutils.read_unsigned(source):
        return recordings
    raise InputError("not a format that gammasift reads")
