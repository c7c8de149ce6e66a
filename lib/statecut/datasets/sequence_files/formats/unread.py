"""Formats that are not read, each with a way on."""

import re

NWB = (
    "it is an NWB file, which is not read. Take the series out with pynwb, "
    "and pass it as an array or save it as CSV."
)
_AS_ARRAY = "and pass the values as an array"
_FORMATS = {
    rb"SR_RESEARCH|\*\* CONVERTED FROM ": (
        "an EyeLink file",
        "Export a sample report from Data Viewer, or load it with MNE or eyelinkio and save CSV",
    ),
    rb".{128}DICM": ("a DICOM file", f"Load it with pydicom, {_AS_ARRAY}"),
    rb".{344}n[+i]1\0|.{4}n[+i]2\0": ("a NIfTI file", f"Load it with nibabel, {_AS_ARRAY}"),
    rb"\x80[\x02-\x05][\x95}\](c]": (
        "a Python pickle, which can run code as it is opened",
        "If you trust it, load it yourself and save CSV",
    ),
    rb"TDSm": ("a LabVIEW TDMS file", f"Load it with npTDMS, {_AS_ARRAY}"),
    rb"XDF:": ("a Lab Streaming Layer XDF file", f"Load it with pyxdf, {_AS_ARRAY}"),
    rb"ABF[ 2].{0,8}\0": ("an Axon ABF file", f"Load it with pyABF, {_AS_ARRAY}"),
    rb"ARROW1|FEA1": ("a Feather file", "Save it as Parquet or CSV"),
    rb"Kaydara FBX|; FBX ": ("an FBX file", "Export BVH, C3D or TRC"),
    rb"SQLite format 3": ("an SQLite database", "Export the table as CSV"),
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar": (
        "a tar, 7z, RAR or zstd archive",
        "Unpack it",
    ),
    rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*|GIF8[79]a": ("an image", "`read_images` reads those"),
    rb"\0...ftyp|RIFF....AVI |\x1a\x45\xdf\xa3": (
        "a video",
        "Track it first, with DeepLabCut or SLEAP for example",
    ),
    rb"fLaC|OggS|ID3[\x02-\x04]": ("compressed sound", "Convert it to WAV"),
    rb"(?:\xef\xbb\xbf)?\s*<\?xml": ("an XML file", "Export a table, as CSV"),
    rb'\s*(?:\[\s*)?\{\s*"[^\n]*?"\s*:(?!.*\n[-\d][^\n]*\n[-\d])': ("a JSON file", "Export CSV"),
}


def unread_format(head: bytes) -> tuple[str, str] | None:
    """The name of the format that a file starts as, and what to do with it."""
    return next((own for start, own in _FORMATS.items() if re.match(start, head, re.DOTALL)), None)


def refuse_unread(head: bytes) -> None:
    if found := unread_format(head):
        raise ValueError(f"it is {found[0]}, and is not read. {found[1]}.")
