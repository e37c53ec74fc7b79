"""Choosing a reader by what a file holds. h5py and PyArrow load only when needed."""

from pathlib import Path

from gammasift.core.checks import require
from gammasift.core.data import Recording
from gammasift.core.errors import InputError
from gammasift.io import compass, ortec_list, radiacode, result_data, specutils, text_spectra
from gammasift.io.layout import find_layout, is_number
from gammasift.io.options import ReadOptions
from gammasift.io.recognise import signed_format
from gammasift.io.series import LEAST_CHANNELS
from gammasift.io.source import Source, open_source
from gammasift.io.tables import read_as_events, read_known_table

_SELF_DESCRIBING = {
    "result XML": result_data.read_xml,
    "NPES JSON": result_data.read_npes,
    "IEC 61455": text_spectra.read_iec,
    "AtomSpectra text": text_spectra.read_atomspectra,
    "Amptek MCA": text_spectra.read_amptek,
    "IMS PHD": text_spectra.read_phd,
    "LSRM SPE": text_spectra.read_lsrm,
    "Radiacode spectrogram": radiacode.read_spectrogram,
    "Radiacode log": radiacode.read_log,
    "ORTEC LIS": ortec_list.read_lis,
}


def is_hdf5(path: Path) -> bool:
    return signed_format(open_source(path).head) == "HDF5"


def read_recordings(path: Path, options: ReadOptions) -> list[Recording]:
    source = open_source(path)
    file_format = signed_format(source.head)
    if file_format in ("HDF5", "Parquet"):
        require(not source.gzipped, f"gzipped {file_format} is not read; unpack it")
    match file_format:
        case None:
            return _unsigned(source, options)
        case "HDF5":
            from gammasift.io.hdf5 import read_hdf5

            return read_hdf5(source, options)
        case "Parquet":
            from gammasift.io.parquet import read_parquet

            return read_parquet(source, options)
        case "CoMPASS BIN":
            return compass.read_bin(source, options)
        case _ if file_format in _SELF_DESCRIBING:
            return _SELF_DESCRIBING[file_format](source)
        case _:
            return specutils.read_signed(source, file_format)


def _unsigned(source: Source, options: ReadOptions) -> list[Recording]:
    layout = find_layout(source)
    if layout is None and compass.header_bits(source) is not None:
        return compass.read_bin(source, options)
    recordings = read_known_table(source, layout, options) if layout else []
    # SpecUtils would take the rows of any long table for channels.
    long = layout is not None and len(layout.sample) >= LEAST_CHANNELS
    only_numbers = layout is not None and all(map(is_number, filter(None, layout.sample[0])))
    if not recordings and not (long and only_numbers):
        recordings = specutils.read_unsigned(source)
    if not recordings and not long:
        recordings = specutils.read_free_text(source)
    if recordings:
        return recordings
    if layout is None:
        raise InputError("not a format that gammasift reads, nor a table with rows of numbers")
    return read_as_events(source, layout, options)
