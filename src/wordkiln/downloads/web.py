"""Fetching a published file. pooch checks it, and keeps it only if it came whole."""

import logging
import os
from pathlib import Path

from tqdm import tqdm

from wordkiln.downloads.catalogue import Published
from wordkiln.errors import DownloadError, file_error, import_extra


def fetch_published(file: Published, folder: Path, progress: bool) -> Path:
    """The path to read. A file that an earlier call left in `folder` is not fetched again."""
    pooch, requests = import_extra("pooch", "pretrained"), import_extra("requests", "pretrained")
    path = folder / file.url.rpartition("/")[2]
    mirror = os.environ.get("WORDKILN_MIRROR")
    url = f"{mirror.rstrip('/')}/{path.name}" if mirror else file.url
    pooch.get_logger().setLevel(logging.WARNING)  # Its notes are for those who call it directly.
    # pooch sets the total. It also asks for the bar's truth, which tqdm takes from the total.
    with tqdm(total=1, desc=file.name, unit="B", unit_scale=True, disable=not progress) as bar:
        downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 18)
        try:
            pooch.retrieve(url, file.checksum, path.name, folder, downloader=downloader)
        except (requests.RequestException, ValueError) as error:
            raise DownloadError(f"Cannot fetch {url}: {error}. Try again.") from error
        except OSError as error:
            raise file_error("write", path, error) from error
    # An archive may hold the vectors twice: as text, and as a .bin with its n-grams.
    return path / f"*{Path(file.name).suffix}" if path.suffix == ".zip" else path
