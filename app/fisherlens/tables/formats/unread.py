"""Formats that are known by their first bytes, and refused under their own names."""

import re

from fisherlens.core.errors import InvalidInput

_EXPORT = "Save the table as CSV or Parquet."
_REPACK = "Unpack it and upload the table, as it is or in gzip or zip."
_FORMATS = {
    rb"MATLAB 7\.3": ("a MATLAB 7.3 file", "Save it again with `save(..., '-v7')`."),
    rb"\x89HDF\r\n": ("an HDF5 file, as h5ad and NetCDF 4 are", _EXPORT),
    rb"CDF[\x01\x02\x05]": ("a NetCDF file", _EXPORT),
    rb"(RD[XA][23]\n)?(X\n\0\0\0|A\n[23]\n\d{6}\n)": ("R data (RDS or RData)", "Use `write.csv`."),
    rb"\x80[\x02-\x05]": ("a pickle", f"Loading one could run any code. {_EXPORT}"),
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": ("a SAS file", "Use `proc export` for CSV."),
    rb"ARROW1\0|FEA1\0|\xff{4}..\0\0": ("a Feather or Arrow file", _EXPORT),
    rb"Obj\x01": ("an Avro file", _EXPORT),
    rb"SQLite format 3\0": ("an SQLite database", _EXPORT),
    rb"\0\x01\0\0Standard (Jet|ACE)": ("an Access database", _EXPORT),
    rb"BZh[1-9]1AY&SY": ("a bz2 file", _REPACK),
    rb"\xfd7zXZ\0": ("an xz file", _REPACK),
    rb"\x28\xb5\x2f\xfd": ("a Zstandard file", _REPACK),
    rb"7z\xbc\xaf": ("a 7z archive", _REPACK),
    rb"Rar!\x1a\x07": ("a RAR archive", _REPACK),
    rb".{257}ustar(\0|  \0)": ("a tar archive", _REPACK),
    rb"%PDF-\d": ("a PDF document", "Copy its table into a spreadsheet, and upload that."),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF....WEBP": (
        "an image",
        "Upload a table of measurements, with a row for each sample.",
    ),
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html)": (
        "a web page or XML",
        "Download the raw file, or save the table as CSV.",
    ),
}


def refuse_unread(head: bytes) -> None:
    for start, (name, remedy) in _FORMATS.items():
        if re.match(start, head, re.DOTALL):
            raise InvalidInput("unknown_format", f"This is {name}, which is not read. {remedy}")
