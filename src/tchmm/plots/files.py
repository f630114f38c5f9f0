"""A figure to a file, in the format that its name ends in."""

import io

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from tchmm.errors import InputError
from tchmm.outputs import Kind, Place, as_path, check_target, write_file

SIGNATURES = {
    "png": rb"\x89PNG",
    "svg": rb".*<svg",
    "pdf": rb"%PDF",
    "webp": rb"RIFF....WEBP",
    **dict.fromkeys(("jpg", "jpeg"), rb"\xff\xd8\xff"),
    **dict.fromkeys(("tif", "tiff"), rb"II\*\0|MM\0\*"),
    **dict.fromkeys(("ps", "eps"), rb"%!PS"),
}


def _format_of(path: Place) -> tuple[str, Kind]:
    suffix = as_path(path).suffix[1:].lower()
    if suffix not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"cannot tell what kind of picture {path} should be; end its name in .png, .svg or .pdf")
    return suffix, Kind(f"a picture in {suffix.upper()}", SIGNATURES.get(suffix))


def check_destination(path: Place) -> None:
    check_target(path, _format_of(path)[1])


def save(figure: Figure, path: Place) -> None:
    (suffix, kind), content = _format_of(path), io.BytesIO()
    figure.savefig(content, format=suffix, dpi=110)
    write_file(path, kind, content.getvalue())
