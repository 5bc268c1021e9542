"""Turn other tools' checkpoints into model folders."""

from collections.abc import Iterable
from pathlib import Path

from ..errors import ElmoError
from ..files.reading import StrPath
from ..files.writing import check_empty
from ..loading.cards import SIGNATURE, model_card
from ..loading.classes import with_splitter
from ..loading.folders import load_as_saved, save, write_folder
from ..loading.locations import bundled_model
from ..model.elmo_bundled import BUNDLED_NAMES
from ..text.sentences import Sentence
from .download import PUBLISHED, fetch_published
from .finding import Choices
from .recognition import read_checkpoint, recognise
from .warm_start import set_warm_start


def convert(
    source: StrPath,
    output_dir: StrPath,
    *,
    options: StrPath | None = None,
    vocab: StrPath | None = None,
    softmax: StrPath | None = None,
    without_softmax: bool = False,
    prefix: str = "",
    base_url: str | None = None,
    warm_up: Iterable[Sentence] | None = None,
    splitter: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write a folder that `AutoModel` and `AutoTokenizer` load.

    Args:
        source: A checkpoint's folder, weights file or archive; a published size; or a bundled model's name.
        output_dir: The folder to write.
        options, vocab, softmax: The options, vocabulary and softmax files, if they don't lie beside the weights.
        without_softmax: Leave the softmax out, which spares its room and the need for its vocabulary.
        prefix: For an AllenNLP model that holds different biLMs: how the names of the wanted one's tensors begin.
        base_url: Where the published files are, in place of $ELMO_BASE_URL or AllenAI's own address.
        warm_up: Sentences to read, so that the model starts from a state like those it was trained in.
        splitter: How the saved tokenizer splits raw text, as for `ElmoTokenizer`.
        overwrite: Write into a folder that is not empty, replacing any model in it.

    Raises:
        ElmoError: If a file is missing, damaged or of no known layout, or the folder is not empty. Nothing is written.
    """
    if not overwrite:
        check_empty(output_dir)
    path = Path(source)
    name = str(source).lower()
    names = (*BUNDLED_NAMES, *PUBLISHED)
    is_checkpoint = recognise(path) is not None  # a TensorFlow checkpoint's prefix is one, and names no file
    is_named = name in names and not is_checkpoint
    if not (is_named or is_checkpoint or path.exists()):
        raise ElmoError(f"{source} is neither a file, a folder nor a model's name ({', '.join(names)}).")
    if softmax and without_softmax:
        raise ElmoError("Give either --softmax or --without-softmax.")
    files = [Path(file) if file else None for file in (options, vocab, softmax)]
    choices = Choices(files[0], files[1], files[2], without_softmax, prefix)

    with write_folder(output_dir) as tmp_path:
        if is_named and name in BUNDLED_NAMES:
            if choices != Choices():
                raise ElmoError("A bundled model is copied as it is. Leave out the flags about a source's files.")
            model, tokenizer = load_as_saved(bundled_model(name))
            card = Path(bundled_model(name), "README.md").read_text("utf-8")
        else:
            path = fetch_published(name, base_url) if is_named else path
            model, tokenizer = read_checkpoint(path, choices, scratch=tmp_path.parent).build()
            card = None
        tokenizer = with_splitter(tokenizer, splitter)
        if warm_up is not None:
            set_warm_start(model.base_model, tokenizer, warm_up)
        save(model, tokenizer, tmp_path)
        readme = Path(output_dir, "README.md")
        if not readme.is_file() or SIGNATURE.encode() in readme.read_bytes():  # or it is the user's own
            (tmp_path / readme.name).write_text(card or model_card(model), "utf-8")
