"""Telling a format from its first bytes."""

import re

from gammasift.core.errors import InputError

_START = rb"\A(?:\xef\xbb\xbf)?\s*+"
_SIGNATURES = {
    "HDF5": rb"\A\x89HDF\r\n\x1a\n",
    "Parquet": rb"\APAR1",
    "CoMPASS BIN": rb"\A[\xe0-\xef]\xca",
    "ORTEC LIS": rb"\A\xf3\xff\xff\xff",
    "ORTEC CHN": rb"\A\xff\xff(?:[\0-\xff]{3}\0|[\0-\xff]{14}[ \d]\d[A-Za-z]{3})",
    "Canberra CNF": rb"\A\0\x04[\0-\xff]{14}\x30\0\x29\0",
    "ORTEC SPC": rb"\A\x01\0[\x01\x05]\0{5}",
    "GADRAS PCF": rb"\A[\0-\xff][\0-\x08]DHS",
    "IEC 61455": _START + rb"A004",
    "IAEA SPE": _START + rb"\$[A-Z_]{3,20}:|[\r\n]\$DATA:",
    "Amptek MCA": _START + rb"<<PMCA SPECTRUM>>",
    "AtomSpectra text": _START + rb"FORMAT: ?\d",
    "Radiacode spectrogram": _START + rb"Spectrogram:",
    "LSRM SPE": rb"[\r\n]SPECTR=",
    "IMS PHD": rb"[\r\n]#g_Spectrum",
    "ARAM": rb"<event\b[^<>]{0,200}\bmonitor_type=",
    "N42": rb"<(?:[\w.-]{1,40}:)?(?:RadInstrumentData|N42InstrumentData)\b",
    "result XML": rb"<ResultDataFile\b",
    "NPES JSON": _START + rb'\{[\0-\xff]*?"(?:NPESv\d|resultData)"',
    "Radiacode log": _START + rb'\{[\0-\xff]*?"(?:serial_number|calibration)"\s*+:',
    "spectrum text": rb"(?m)^(?:Original File Name:|TotalGammaLiveTime:)",
}
_REFUSALS = {
    rb"\xff\xfe|\xfe\xff": "UTF-16 text is not read; save it as UTF-8",
    rb"PK\x03\x04": "a zip archive or a workbook is not read; unpack it, or save the sheet as CSV",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook is not read; save the sheet as CSV",
    rb"Pico Envirotec Inc": (
        "a Pico Envirotec header or binary file is not read; give the table exported with it"
    ),
    rb"id=.*\s+time\.start=": "CoMPASS's run summary holds no events; give the CSV or BIN file",
    rb"root\0": "a ROOT file is not read; export its events as CSV or Parquet",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|\x1f\x8b\x08": (
        "of compressed files, only those gzipped once are read; unpack it"
    ),
}
_SIGNATURE_BYTES = 1 << 16


def signed_format(head: bytes) -> str | None:
    """None for tables, and for formats that only a parser can tell."""
    for signature, cause in _REFUSALS.items():
        if re.match(signature, head):
            raise InputError(cause)
    start = head[:_SIGNATURE_BYTES]
    return next((name for name, pattern in _SIGNATURES.items() if re.search(pattern, start)), None)
