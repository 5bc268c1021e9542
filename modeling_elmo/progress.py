"""Progress bars: on standard error, and only if that is a terminal."""

from typing import Any

from tqdm import tqdm


def progress_bar(description: str, unit: str, *, show: bool = True, **options: Any) -> tqdm:
    return tqdm(desc=description, unit=unit, dynamic_ncols=True, disable=None if show else True, **options)
