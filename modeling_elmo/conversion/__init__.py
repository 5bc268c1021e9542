"""Turn other tools' checkpoints into model folders."""

from pathlib import Path

from ..errors import ElmoError
from ..files.reading import StrPath
from ..files.writing import DRAFT_PREFIX, write_whole
from . import allenai
from .download import PUBLISHED, fetch_published


def convert(
    source: StrPath,
    output_dir: StrPath,
    *,
    options: StrPath | None = None,
    vocab: StrPath | None = None,
    base_url: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write a folder that `AutoModel` and `AutoTokenizer` load.

    Args:
        source: A folder with options.json and HDF5 weights, the weights file itself, or a published size.
        options, vocab: The options and vocabulary files, if they don't lie beside the weights.
        base_url: Where the published files are, in place of $ELMO_BASE_URL or AllenAI's own address.
        overwrite: Write into a folder that is not empty, replacing any model in it.
    """
    folder, path = Path(output_dir), Path(source)
    if not overwrite and folder.is_dir() and any(not file.name.startswith(DRAFT_PREFIX) for file in folder.iterdir()):
        raise ElmoError(f"{output_dir} is not empty. Choose another folder, or pass --overwrite.")
    name = str(source).lower()
    is_published = name in PUBLISHED and not (path.is_file() or allenai.weight_files(path))
    if not is_published and not path.exists():
        raise ElmoError(f"{source} is neither a file, a folder nor a published size ({', '.join(PUBLISHED)}).")

    with write_whole(output_dir, folder=True) as draft:
        if is_published:
            path = fetch_published(name, base_url)
        allenai.read(path, (options and Path(options)) or None, (vocab and Path(vocab)) or None).save(draft)
