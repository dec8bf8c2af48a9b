"""The CSS and JavaScript of every output. JupyterLab, the site and the reports load the same files."""

import json
from base64 import b64encode
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from isal import igzip

METADATA_KEY = "omics_widgets"  # marks the notebook output that loads the widgets


def compress_to_base64(content: bytes) -> str:
    """Return ``content`` as gzip in base64, which ``decompressBase64`` in common.js restores."""
    return b64encode(igzip.compress(content, 3, mtime=0)).decode()


@cache
def read_styles() -> str:
    return _concatenate_files("*.css")


@cache
def build_script() -> str:
    """Return one classic script that includes DataTables, since a page opened from a file cannot import modules."""
    # The bundle's path is not public API, so pyproject.toml bounds the version of itables.
    bundle = Path(str(distribution("itables").locate_file("itables/html/dt_bundle.js"))).read_bytes()
    declaration = f"const DATATABLES = {json.dumps(compress_to_base64(bundle))};"
    return f'(() => {{\n"use strict";\n{declaration}\n{_concatenate_files("*.js")}}})();\n'


def build_notebook_html() -> str:
    return f"<style>{read_styles()}</style><script>{build_script()}</script>"


def _concatenate_files(pattern: str) -> str:
    return "".join(path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.glob(pattern)))
