"""Turn other tools' checkpoints into model folders."""

from collections.abc import Iterable
from pathlib import Path

from ..errors import ElmoError
from ..files.reading import StrPath
from ..files.writing import DRAFT_PREFIX, write_whole
from ..loading import save
from ..sentences import Sentence
from . import allenai
from .download import PUBLISHED, fetch_published
from .warm_start import set_warm_start


def convert(
    source: StrPath,
    output_dir: StrPath,
    *,
    options: StrPath | None = None,
    vocab: StrPath | None = None,
    base_url: str | None = None,
    warm_up: Iterable[Sentence] | None = None,
    overwrite: bool = False,
) -> None:
    """Write a folder that `AutoModel` and `AutoTokenizer` load.

    Args:
        source: A folder with options.json and HDF5 weights, the weights file itself, or a published size.
        options, vocab: The options and vocabulary files, if they don't lie beside the weights.
        base_url: Where the published files are, in place of $ELMO_BASE_URL or AllenAI's own address.
        warm_up: Sentences to read, so that the model starts from a state like those it was trained in.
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
        checkpoint = allenai.read(path, Path(options) if options else None, Path(vocab) if vocab else None)
        model, tokenizer = checkpoint.build()
        if warm_up is not None:
            set_warm_start(model.base_model, tokenizer, warm_up)
        save(model, tokenizer, draft)
