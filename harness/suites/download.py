"""Downloads that resume, and that are never mistaken for whole when they are not."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

from harness.files import home
from harness.records import InputError, digest

TIMEOUT = httpx2.Timeout(60, connect=5)
HUB_TIMEOUT = 5
MAX_BYTES = 64 << 30


class DownloadError(InputError):
    pass


def mirrored(url: str) -> str:
    """With HARNESS_MIRROR set, `https://host/path` is fetched from `$HARNESS_MIRROR/host/path`."""
    mirror = os.environ.get("HARNESS_MIRROR")
    return f"{mirror.rstrip('/')}/{url.split('://', 1)[1]}" if mirror else url


def download(url: str) -> Path:
    """Fetch into the downloads folder, going on from what an earlier try left. The caller deletes it."""
    url = mirrored(url)
    folder = home() / "downloads"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{digest(url)[:8]}-{Path(urlsplit(url).path).name}"
    part, stamp = (path.with_name(f"{path.name}.{ending}") for ending in ("part", "stamp"))
    if path.exists():
        return path
    try:
        _stream(url, part, stamp)
    except httpx2.HTTPError as error:
        cause = f"HTTP {error.response.status_code}" if isinstance(error, httpx2.HTTPStatusError) else error
        raise DownloadError(f"Could not download {url} ({str(cause) or type(error).__name__}).") from None
    stamp.unlink(missing_ok=True)
    return part.replace(path)


def _stream(url: str, part: Path, stamp: Path) -> None:
    headers = {"Accept-Encoding": "identity", "User-Agent": "wikirace-harness"}
    have = part.stat().st_size if part.exists() and stamp.exists() else 0
    if have:  # If-Range makes the server start over when the file has changed since
        headers |= {"Range": f"bytes={have}-", "If-Range": stamp.read_text()}
    with httpx2.stream("GET", url, headers=headers, timeout=TIMEOUT, follow_redirects=True) as response:
        if have and response.status_code == httpx2.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            stamp.unlink()
            return _stream(url, part, stamp)
        response.raise_for_status()
        if response.status_code != httpx2.codes.PARTIAL_CONTENT:
            have = 0
        length = response.headers.get("content-length")
        size = have + int(length) if length else None
        with part.open("ab" if have else "wb") as file, _progress() as progress:
            stamp.unlink(missing_ok=True)
            if version := response.headers.get("etag") or response.headers.get("last-modified"):
                stamp.write_text(version)
            bar = progress.add_task(Path(urlsplit(url).path).name, total=size, completed=have)
            for chunk in response.iter_bytes():
                if max(size or 0, file.tell()) > MAX_BYTES:
                    raise DownloadError(f"{url} is larger than the limit of {MAX_BYTES >> 30} GiB.")
                progress.advance(bar, file.write(chunk))
    return None


def _progress() -> Progress:
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn())
    return Progress(
        *columns, TimeRemainingColumn(), console=console, transient=True, disable=not console.is_terminal
    )


def download_dataset_file(repository: str, name: str) -> tuple[Path, str]:
    """A file of a Hugging Face dataset, and the commit that it came from. The caller deletes it."""
    import huggingface_hub as hub

    endpoint = mirrored(hub.constants.ENDPOINT)
    url = hub.hf_hub_url(repository, name, repo_type="dataset", endpoint=endpoint)
    token = None if endpoint == hub.constants.ENDPOINT else False  # a mirror gets no token
    try:
        # The download itself retries for minutes, so first find out quickly whether anyone is there.
        commit = hub.get_hf_file_metadata(url, token, timeout=HUB_TIMEOUT).commit_hash
        folder = home() / "downloads" / repository.replace("/", "--")
        path = hub.hf_hub_download(
            repository,
            name,
            repo_type="dataset",
            revision=commit,
            local_dir=folder,
            endpoint=endpoint,
            token=token,
        )
    except (OSError, httpx2.HTTPError, hub.errors.HfHubHTTPError) as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise DownloadError(f"Could not download {url} ({cause}).") from None
    return Path(path), commit or "unknown"
