"""Downloads that resume, and that are never mistaken for whole when they are not."""

import glob
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal
from urllib.parse import quote, urlsplit

import httpx2

from harness.errors import InputError
from harness.files import home
from harness.graph.meter import meter
from harness.records import digest

NAME = "wikirace-harness"
SHORT_TIMEOUT, LONG_TIMEOUT = 5.0, 30.0  # seconds of silence before a host counts as gone
MAX_AGE = 24 * 3600  # seconds; an older "latest" dump may not fit the others that are still to come
MAX_BYTES = 64 << 30


class DownloadError(InputError):
    """A download failed. The caller adds what the user can do about it."""


def mirrored(url: str) -> str:
    """With HARNESS_MIRROR set, `https://host/path` is fetched from `$HARNESS_MIRROR/host/path`."""
    mirror = os.environ.get("HARNESS_MIRROR")
    return f"{mirror.rstrip('/')}/{url.split('://', 1)[1]}" if mirror else url


def user_agent(contact: str = "") -> str:
    """The User-Agent header, in the form that Wikimedia asks for: CLIENT/VERSION (CONTACT) LIBRARY/VERSION."""
    client = NAME
    with suppress(PackageNotFoundError):
        client += f"/{version(NAME)}"
    if contact:  # A header is one line of ASCII.
        client += f" ({quote(contact, safe=' @:/;,+=?&%#')})"
    return f"{client} httpx2/{httpx2.__version__}"


def download(url: str, quick: bool = False, contact: str = "") -> Path:
    """Fetch into the downloads folder, going on from what an earlier try left. The caller deletes it."""
    url = mirrored(url)
    folder = home() / "downloads"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{digest(url)[:8]}-{Path(urlsplit(url).path).name}"
    part, stamp = (path.with_name(f"{path.name}.{ending}") for ending in ("part", "stamp"))
    if path.exists() and time.time() - path.stat().st_mtime < MAX_AGE:
        return path
    try:
        timeout = httpx2.Timeout(SHORT_TIMEOUT if quick else LONG_TIMEOUT, connect=SHORT_TIMEOUT)
        _stream(url, part, stamp, timeout, user_agent(contact))
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = f"HTTP {error.response.status_code}" if isinstance(error, httpx2.HTTPStatusError) else error
        raise DownloadError(f"Could not download {url} ({str(cause) or type(error).__name__}).") from None
    stamp.unlink(missing_ok=True)
    return part.replace(path)


def _stream(url: str, part: Path, stamp: Path, timeout: httpx2.Timeout, agent: str) -> None:
    headers = {"Accept-Encoding": "identity", "User-Agent": agent}
    have = part.stat().st_size if part.exists() and stamp.exists() else 0
    if have:  # If-Range makes the server start over when the file has changed since
        headers |= {"Range": f"bytes={have}-", "If-Range": stamp.read_text()}
    with httpx2.stream("GET", url, headers=headers, timeout=timeout, follow_redirects=True) as response:
        if have and response.status_code == httpx2.codes.RANGE_NOT_SATISFIABLE:
            stamp.unlink()
            return _stream(url, part, stamp, timeout, agent)
        response.raise_for_status()
        if response.status_code != httpx2.codes.PARTIAL_CONTENT:
            have = 0
        length = response.headers.get("content-length")
        size = have + int(length) if length else None
        label = f"Downloading {Path(urlsplit(url).path).name}"
        with part.open("ab" if have else "wb") as file, meter(label, size) as progress:
            stamp.unlink(missing_ok=True)
            if edition := response.headers.get("etag") or response.headers.get("last-modified"):
                stamp.write_text(edition)
            for chunk in response.iter_raw():
                _check_size(max(size or 0, file.tell()), url)
                file.write(chunk)
                progress(file.tell())
    return None


def download_dataset_file(repository: str, name: str) -> tuple[Path, str]:
    """A file of a Hugging Face dataset, and the commit that it came from. The caller deletes it."""
    import huggingface_hub as hub

    endpoint, token = _hub()
    url = hub.hf_hub_url(repository, name, repo_type="dataset", endpoint=endpoint)
    with _asking_hub(url):
        # The download itself retries for minutes, so first find out quickly whether anyone is there.
        about = hub.get_hf_file_metadata(url, token, timeout=SHORT_TIMEOUT)
        _check_size(about.size or 0, url)
        path = hub.HfApi(endpoint, token).hf_hub_download(
            repository,
            name,
            repo_type="dataset",
            revision=about.commit_hash,
            local_dir=hub_folder(repository),
        )
    return Path(path), about.commit_hash or "unknown"


def download_dataset(repository: str, choose: Callable[[list[str]], list[str]]) -> tuple[Path, str]:
    """A folder with the chosen files of a dataset, and their commit. The caller deletes `hub_folder`."""
    import huggingface_hub as hub

    endpoint, token = _hub()
    url = f"{endpoint}/datasets/{repository}"
    with _asking_hub(url):
        api = hub.HfApi(endpoint, token)
        about = api.dataset_info(repository, timeout=LONG_TIMEOUT, files_metadata=True)
        sizes = {file.rfilename: file.size or 0 for file in about.siblings or []}
        names = choose(list(sizes))
        _check_size(sum(sizes[name] for name in names), url)
        commit = about.sha or "unknown"
        folder = hub_folder(repository) / commit  # so that no file of an earlier commit is read
        patterns = [glob.escape(name) for name in names]
        api.snapshot_download(
            repository, repo_type="dataset", revision=about.sha, allow_patterns=patterns, local_dir=folder
        )
    return folder, commit


def hub_folder(repository: str) -> Path:
    return home() / "downloads" / repository.replace("/", "--")


def _hub() -> tuple[str, Literal[False] | None]:
    """The endpoint and the token. None is the user's own token; a mirror gets none."""
    from huggingface_hub import constants

    endpoint = mirrored(constants.ENDPOINT)
    if endpoint == constants.ENDPOINT:
        return endpoint, None
    constants.HF_HUB_DISABLE_TELEMETRY = True  # or the client would still call the Hub itself
    return endpoint, False


@contextmanager
def _asking_hub(url: str) -> Iterator[None]:
    try:
        yield
    # hf_xet, which does most downloads, raises RuntimeError.
    except (OSError, ValueError, RuntimeError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise DownloadError(f"Could not download {url} ({cause}).") from None


def _check_size(size: int, url: str) -> None:
    if size > MAX_BYTES:
        raise DownloadError(f"{url} is larger than the limit of {MAX_BYTES >> 30} GiB.")
