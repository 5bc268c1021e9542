"""Fetch AllenAI's published files into a cache. A file gets its name there only when it is complete."""

import hashlib
import os
import re
import time
from pathlib import Path
from urllib.parse import urlsplit

import h5py
import requests
from filelock import FileLock

from ..errors import ElmoError
from ..files.reading import StrPath, diagnose, read_json
from ..files.writing import cache_folder
from ..progress import progress_bar

BASE_URL = "https://s3-us-west-2.amazonaws.com/allennlp/models/elmo"
PUBLISHED = {
    "small": "2x1024_128_2048cnn_1xhighway",
    "medium": "2x2048_256_2048cnn_1xhighway",
    "original": "2x4096_512_2048cnn_2xhighway",
    "5.5b": "2x4096_512_2048cnn_2xhighway_5.5B",
}

_ALLENAI = r"https://(?:s3-us-west-2\.amazonaws\.com/allennlp|allennlp\.s3\.amazonaws\.com)/models/elmo"
_PAUSES = (0.5, 1, 2, 4)  # seconds, after each attempt in a row that got no further
_TIMEOUT = 30


class _Interrupted(Exception):
    """A failure after which another attempt may succeed."""


def fetch_published(size: str, base_url: str | None = None) -> Path:
    """The cached weights file of a published size. Its options lie beside it."""
    name = PUBLISHED[size]
    base = (base_url or os.environ.get("ELMO_BASE_URL") or BASE_URL).rstrip("/")
    return _fetch(size, base, [f"{base}/{name}/elmo_{name}_{end}" for end in ("options.json", "weights.hdf5")])


def local_copy(path: StrPath) -> Path:
    """The file itself, or for a URL its copy in the cache. AllenAI's addresses stand for the published files."""
    url = str(path)
    if not url.startswith(("http://", "https://")):
        if not Path(path).is_file():
            raise ElmoError(f"There is no file {path}.")
        return Path(path)
    for size, name in PUBLISHED.items():
        if match := re.fullmatch(rf"{_ALLENAI}/{re.escape(name)}/(elmo_{re.escape(name)}_(options|weights)\.\w+)", url):
            return fetch_published(size).with_name(match[1])
    return _fetch("file", url, [url])


def _fetch(label: str, origin: str, urls: list[str]) -> Path:
    """Gives the last of the files, which share a folder."""
    names = [re.sub(r"[^\w.-]", "_", Path(urlsplit(url).path).name).lstrip(".") or "file" for url in urls]
    digest = hashlib.sha256(origin.encode()).hexdigest()[:8]  # mirrors may differ
    with cache_folder(f"{label}-{digest}") as folder, FileLock(folder / "lock"):
        for url, name in zip(urls, names, strict=True):
            if not (folder / name).exists():
                _download(url, folder / name)
    return folder / names[-1]


def _download(url: str, target: Path) -> None:
    partial = target.with_name(target.name + ".partial")
    partial.touch()
    failures = 0
    furthest = partial.stat().st_size
    while True:
        try:
            _continue(url, partial)
            break
        except (
            _Interrupted,
            requests.ConnectionError,
            requests.Timeout,
            requests.exceptions.ChunkedEncodingError,
        ) as error:
            reached = partial.stat().st_size
            failures = 0 if reached > furthest else failures + 1
            furthest = max(reached, furthest)
            if failures > len(_PAUSES):
                raise ElmoError(
                    f"Cannot download {url}: {error}. Run the command again to go on from byte {reached:,}, "
                    "or name a mirror with --base-url."
                ) from error
            time.sleep(_PAUSES[failures - 1] if failures else 0)
        except requests.RequestException as error:
            raise ElmoError(f"Cannot download {url}: {error}. Check --base-url or ELMO_BASE_URL.") from error
    _verify(url, partial, target.suffix)
    partial.replace(target)
    partial.with_suffix(".version").unlink(missing_ok=True)


def _continue(url: str, partial: Path) -> None:
    """Add to the partial file until the server has no more, or start again if its file has changed."""
    version = partial.with_suffix(".version")
    have = partial.stat().st_size
    headers = {"Accept-Encoding": "identity"}
    if have:
        headers["Range"] = f"bytes={have}-"
        if version.exists() and (tag := version.read_text()):
            headers["If-Range"] = tag
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT) as response:
        if response.status_code >= 500 or response.status_code == 429:
            raise _Interrupted(f"the server answered {response.status_code}")
        span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
        if response.status_code == 416 or (response.status_code == 206 and not (span and int(span[1]) == have)):
            partial.write_bytes(b"")
            raise _Interrupted("the server cannot go on from where the download stopped")
        response.raise_for_status()
        if response.status_code == 206 and span:
            total = int(span[2])
        else:
            have = 0
            total = int(response.headers.get("Content-Length", 0))
            partial.write_bytes(b"")
            version.write_text(response.headers.get("ETag") or response.headers.get("Last-Modified", ""))

        bar = progress_bar(partial.stem.rpartition("_")[2], "B", total=total or None, initial=have, unit_scale=True)
        with bar, partial.open("ab") as file:
            for piece in response.iter_content(1 << 16):
                bar.update(file.write(piece))
            file.flush()
            os.fsync(file.fileno())
    if partial.stat().st_size < total:
        raise _Interrupted("the connection closed early")


def _verify(url: str, partial: Path, suffix: str) -> None:
    """No checksums are published, but JSON must parse, and an HDF5 file records its own length."""
    try:
        if suffix == ".json" or (suffix != ".hdf5" and not h5py.is_hdf5(partial)):
            read_json(partial)
        else:
            h5py.File(partial, "r").close()
    except (ElmoError, OSError) as error:
        cause = diagnose(partial) or "is damaged or cut short. Run the command again"
        partial.unlink()
        raise ElmoError(f"What came from {url} {cause}.") from error
