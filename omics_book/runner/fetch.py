"""The only code that downloads. tenacity runs the retries, because urllib3's do not cover a streamed body."""

import logging
import uuid
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import requests
import tenacity
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from omics_book.runner.files import compute_checksum
from omics_lib.datasets.registry import Download
from omics_lib.errors import InputError
from omics_lib.io.text import open_decompressed

_RATE_LIMIT_STATUSES = (403, 429)  # GitHub uses both, and requires a wait of at least 60 s without Retry-After
_TRANSIENT_STATUSES = (*_RATE_LIMIT_STATUSES, 408, 500, 502, 503, 504)
_CONNECTION_ERRORS = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)


def fetch_file(download: Download, *, mirror: str | None = None) -> None:
    """Download a file unless a valid copy exists. It is renamed to ``download.path`` only after validation."""
    if download.path.is_file() and _matches_checksum(download.path, download.sha256):
        return
    url = f"{mirror.rstrip('/')}{urlsplit(download.url).path}" if mirror else download.url
    partial_path = download.path.with_name(f".{uuid.uuid4().hex}.part")
    partial_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        download_url(url, partial_path)
        _validate_download(partial_path, download.sha256)
        partial_path.replace(download.path)
    except (OSError, ValueError) as error:
        cause = str(error).replace(partial_path.name, download.path.name)
        raise InputError(f"Could not fetch {download.file} from {url}: {cause}") from error
    finally:
        partial_path.unlink(missing_ok=True)


def _validate_download(path: Path, sha256: str | None) -> None:
    with path.open("rb") as stream:
        prefix = stream.read(64).lstrip().lower()
    if not prefix or prefix.startswith((b"<!doctype", b"<html")):
        raise ValueError("the response is empty or an HTML page")
    if not _matches_checksum(path, sha256):
        raise ValueError(f"its SHA256 is not {sha256}")
    with open_decompressed(path) as decompressed:  # reading to the end verifies a gzip file's CRC
        while decompressed.read(2**24):
            pass


def _matches_checksum(path: Path, sha256: str | None) -> bool:
    return sha256 is None or compute_checksum(path) == sha256


def _is_transient_error(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code in _TRANSIENT_STATUSES
    return isinstance(error, _CONNECTION_ERRORS)


def _compute_retry_delay(state: tenacity.RetryCallState) -> float:
    """Return the seconds until the next attempt: Retry-After if it is valid, and otherwise an exponential backoff."""
    response = getattr(state.outcome and state.outcome.exception(), "response", None)
    if response is not None:
        with suppress(KeyError, InvalidHeader):
            return Retry().parse_retry_after(response.headers["Retry-After"])
        if response.status_code in _RATE_LIMIT_STATUSES:
            return 60 * 2 ** (state.attempt_number - 1)
    return 3 ** (state.attempt_number - 1)


def _log_retry(state: tenacity.RetryCallState) -> None:
    error = state.outcome and state.outcome.exception()
    logging.getLogger(__name__).warning("%s. Retrying in %.0f s.", error, state.upcoming_sleep)


@tenacity.retry(
    retry=tenacity.retry_if_exception(_is_transient_error),
    wait=_compute_retry_delay,
    stop=tenacity.stop_after_attempt(5),
    before_sleep=_log_retry,
    reraise=True,
)
def download_url(url: str, path: Path) -> None:
    with requests.get(url, stream=True, timeout=60) as response:
        response.raise_for_status()
        with path.open("wb") as file:
            file.writelines(response.iter_content(2**20))
