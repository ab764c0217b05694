"""Lists a hub repository and downloads its files: the only use of the network, but for fetching BFCL."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import httpx2
from huggingface_hub import constants, get_session, get_token, hf_hub_url, hf_raise_for_status
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, OfflineModeIsEnabled

from localmem.errors import LocalmemError
from localmem.progress import byte_bar

RETRY_SECONDS = (1.0, 2.0, 4.0)
_LISTING_TIMEOUT = 20


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    sha256: str | None  # the hub gives it for large files only

    def bytes_in(self, folder: Path) -> int:
        """How much of an earlier download to keep. With no checksum, none: it may be stale."""
        path = folder / self.name
        size = path.stat().st_size if self.sha256 and path.exists() else 0
        return size if size <= self.size else 0


class Repo:
    """A repository, pinned to its newest commit so that all the files of one pull belong together.

    Requests use huggingface_hub's session, token and errors. Its higher-level calls are avoided: they
    report the user's tools in their headers, and `hf_hub_download` does not resume in a new process.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._endpoint = (os.environ.get("HF_ENDPOINT") or constants.ENDPOINT).rstrip("/")
        self._headers = {"user-agent": "localmem"}
        if not constants.HF_HUB_DISABLE_IMPLICIT_TOKEN and (token := get_token()):
            self._headers["authorization"] = f"Bearer {token}"
        with self._explained():
            self._commit = self._get(f"{self._endpoint}/api/models/{name}/revision/main").json()["sha"]
            self.files = {file.name: file for file in self._list()}

    def read_json(self, name: str, extract: Callable[[Any], Any] = lambda document: document) -> Any:
        with self._explained():
            return extract(self._get(self._url(name)).json())

    def download(self, names: Iterable[str], folder: Path, *, quiet: bool = False) -> None:
        """Fetches files into `folder`, going on from what an interrupted download left there."""
        files = [self.files[name] for name in names]
        total, done = sum(file.size for file in files), sum(file.bytes_in(folder) for file in files)
        with self._explained(), byte_bar("Downloading", total, done, quiet=quiet) as bar:
            for file in files:
                self._fetch_verified(file, folder, bar.update)

    def _fetch_verified(self, file: RemoteFile, folder: Path, advance: Callable[[int], object]) -> None:
        path, kept = folder / file.name, file.bytes_in(folder)
        path.parent.mkdir(parents=True, exist_ok=True)
        if not kept:
            path.write_bytes(b"")
        self._fetch(file, path, advance)
        if _is_intact(file, path):
            return
        advance(-path.stat().st_size)
        path.unlink()
        if not kept:
            raise LocalmemError(
                f"{file.name} arrived with the wrong size or checksum, and was deleted. Try again."
            )
        self._fetch_verified(file, folder, advance)  # what was kept was damaged, or of an older revision

    def _fetch(self, file: RemoteFile, path: Path, advance: Callable[[int], object]) -> None:
        failures = 0  # in a row, with no byte gained
        while (start := path.stat().st_size) < file.size:
            try:
                self._append(file, path, start, advance)
            except (httpx2.TransportError, HfHubHTTPError) as error:
                failures = 0 if path.stat().st_size > start else failures + 1
                if failures == len(RETRY_SECONDS) or not _may_pass(error):
                    raise
                time.sleep(RETRY_SECONDS[failures])
            else:
                if path.stat().st_size <= start:  # the server has no more
                    return

    def _append(self, file: RemoteFile, path: Path, start: int, advance: Callable[[int], object]) -> None:
        headers = {**self._headers, "range": f"bytes={start}-", "accept-encoding": "identity"}
        stream = get_session().stream(
            "GET",
            self._url(file.name),
            headers=headers if start else self._headers,
            timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT,
        )
        with stream as response, path.open("ab") as out:
            hf_raise_for_status(response)
            if response.status_code != httpx2.codes.PARTIAL_CONTENT:  # the whole file, whatever was asked
                out.truncate(0)
                advance(-start)
            for chunk in response.iter_bytes():
                advance(out.write(chunk))
            out.flush()
            os.fsync(out.fileno())

    def _url(self, name: str) -> str:
        return hf_hub_url(self.name, name, revision=self._commit, endpoint=self._endpoint)

    def _list(self) -> Iterator[RemoteFile]:
        url: str | None = f"{self._endpoint}/api/models/{self.name}/tree/{self._commit}?recursive=true"
        while url:
            page = self._get(url)
            for row in page.json():
                if row["type"] == "file" and _stays_inside(row["path"]):
                    yield RemoteFile(row["path"], row["size"], _sha256(row))
            # A mirror may link to the hub itself; the next page is asked of the same endpoint.
            following = page.links.get("next", {}).get("url")
            url = following and f"{url.partition('?')[0]}?{following.partition('?')[2]}"

    def _get(self, url: str) -> httpx2.Response:
        response = get_session().get(url, headers=self._headers, timeout=_LISTING_TIMEOUT)
        hf_raise_for_status(response)
        return response

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turns each way that a request can fail into one line."""
        name, hub = self.name, httpx2.URL(self._endpoint).host
        try:
            yield
        except OfflineModeIsEnabled as error:
            raise LocalmemError(
                f"{name} is not pulled yet, and HF_HUB_OFFLINE is set. Unset it to pull."
            ) from error
        except GatedRepoError as error:
            raise LocalmemError(
                f"{name} is gated. Accept its terms at {hub}/{name}, and set HF_TOKEN to your access token."
            ) from error
        except HfHubHTTPError as error:
            status = error.response.status_code
            if status in (401, 403, 404):
                raise LocalmemError(
                    f"{hub} has no {name} that you may read (HTTP {status}). "
                    "Check the name; for a private repository, set HF_TOKEN."
                ) from error
            raise LocalmemError(f"{hub} answered HTTP {status} for {name}. Try again later.") from error
        except httpx2.HTTPError as error:
            cause = " ".join(str(error).split()) or type(error).__name__
            raise LocalmemError(
                f"Cannot reach {hub} to pull {name} ({cause}). Go online and try again: a download resumes."
            ) from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise LocalmemError(
                f"{hub} gave a malformed answer about {name} ({error}). Check any proxy, and HF_ENDPOINT."
            ) from error


def _may_pass(error: Exception) -> bool:
    if not isinstance(error, HfHubHTTPError):
        return True
    return error.response.is_server_error or error.response.status_code in (408, 429)


def _sha256(row: dict[str, Any]) -> str | None:
    digest = row.get("lfs", {}).get("oid", "")
    return digest if re.fullmatch("[0-9a-f]{64}", digest) else None  # a gated repository may mask it


def _stays_inside(name: str) -> bool:
    path = PureWindowsPath(name)  # knows both separators, and drives
    return not path.anchor and ".." not in path.parts


def _is_intact(file: RemoteFile, path: Path) -> bool:
    if path.stat().st_size != file.size:
        return False
    with path.open("rb") as content:
        return file.sha256 is None or hashlib.file_digest(content, "sha256").hexdigest() == file.sha256
