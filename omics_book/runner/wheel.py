"""The wheel that the site offers. It is packed from the running installation, which may have no source tree."""

import hashlib
from base64 import urlsafe_b64encode
from importlib.metadata import distribution
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from omics_book.runner.record import PACKAGE_DIRECTORIES
from omics_lib.paths import CONTENT_DIRECTORY

# What pyproject.toml puts in omics_lib/content, by pattern, so that a user's own files in a checkout are not published.
_CONTENT_PATTERNS = ("_config.yml", "CITATION.cff", "notebooks/*.py", "docs/**/*.md", "docs/*.png", "book/_static/*")
_BOOK_PATTERNS = ("book/*.md", "book/*.yml", "book/*/*.py", "data/*.md", "data/**/*.tsv", "data/**/*.gz")
_WHEEL_METADATA = "Wheel-Version: 1.0\nGenerator: omics-book\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(directory: Path) -> Path:
    """Write the wheel of this installation to ``directory``, and return its path."""
    installed = distribution("omics-book")
    stem = f"omics_book-{installed.version}"
    members = {name: path.read_bytes() for name, path in sorted(_list_package_files().items())}
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        members[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    members[f"{stem}.dist-info/WHEEL"] = _WHEEL_METADATA.encode()
    rows = "".join(f"{name},sha256={_encode_sha256(content)},{len(content)}\n" for name, content in members.items())
    members[f"{stem}.dist-info/RECORD"] = f"{rows}{stem}.dist-info/RECORD,,\n".encode()
    path = directory / f"{stem}-py3-none-any.whl"
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED)  # ZipInfo has a fixed timestamp
    return path


def _list_package_files() -> dict[str, Path]:
    """Return the code and the book's content, by path within the wheel."""
    code = {
        path.relative_to(package.parent).as_posix(): path
        for package in PACKAGE_DIRECTORIES
        for path in package.rglob("*.*")
        if "__pycache__" not in path.parts and path.is_file()
    }
    return code | {
        f"omics_lib/content/{path.relative_to(CONTENT_DIRECTORY).as_posix()}": path
        for pattern in (*_CONTENT_PATTERNS, *_BOOK_PATTERNS)
        for path in CONTENT_DIRECTORY.glob(pattern)
    }


def _encode_sha256(content: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
