"""`elmo redact`: a `Redactor` run over a file or a folder, and over the names of its keys, sheets and files."""

import logging
import mimetypes
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from ..errors import ElmoError
from ..files.reading import COMPRESSION_SUFFIXES, STANDARD_STREAM, StrPath, files_matching, suffix_of
from ..files.writing import atomic_write
from ..formats.inputs import open_file
from ..formats.layout import SUFFIXES
from ..formats.options import LayoutOptions
from ..formats.records import Field
from ..formats.rewriting import SCHEMA, rewrite
from ..loading.english import is_ordinary_word
from ..progress import TextProgress, progress_bar
from ..text.mentions import KnownNames, Mention, Name, as_spaced_words
from .redaction import Redactor, characters_in

logger = logging.getLogger(__name__)

_NAMED_FORMATS = (".csv", ".tsv", ".json", ".jsonl", *SUFFIXES["parquet"], *SUFFIXES["workbook"])
_EXTENSIONS = {*mimetypes.types_map, *_NAMED_FORMATS, *COMPRESSION_SUFFIXES, ".md", ".log", ".ndjson", ".yaml", ".yml"}
_WRITTEN_AS = {".xlsm": ".xlsx"}  # without its macros
_USUAL_KEYS = ("lang", "max", "min")
_MAX_RENAMINGS_SHOWN = 10


class FileRedactor:
    """A `Rewriter`. It remembers the people in the texts, to look for their full names in identifiers too."""

    def __init__(self, redactor: Redactor, *, shows_progress: bool = False) -> None:
        self._redactor = redactor
        self._shows_progress = shows_progress
        self._people = KnownNames()

    def texts(self, documents: Iterable[Sequence[Field]]) -> Iterator[list[str]]:
        documents = list(documents)  # whose file is in memory anyway
        progress = TextProgress("Redacting", lambda: sum(map(characters_in, documents)))
        with progress if self._shows_progress else nullcontext():
            for fields, found in zip(documents, self._redactor.find(documents), strict=True):
                for name in found.names:
                    if name.is_person and " " in name.text:
                        self._people.add(name)
                progress.advance(characters_in(fields))
                pairs = zip(fields, found.mentions, strict=True)
                yield [self._redactor.replace(field.text, mentions) for field, mentions in pairs]

    def identifiers(self, names: Iterable[str]) -> dict[str, str]:
        """Where two would become the same, the later one gets a number."""
        mentions = self.mentions_in_identifiers(names)
        new_names = {name: name for name in mentions}
        taken = {name.casefold() for name, found in mentions.items() if not found}
        uses = Counter[str]()
        for name in filter(mentions.__getitem__, mentions):
            redacted = new_names[name] = self._redactor.replace(name, mentions[name])
            while new_names[name].casefold() in taken:
                uses[redacted] += 1
                new_names[name] = f"{redacted} {uses[redacted] + 1}"
            taken.add(new_names[name].casefold())
        _report_renamings({name: new for name, new in new_names.items() if new != name})
        return new_names

    def mentions_in_identifiers(self, names: Iterable[str]) -> dict[str, list[Mention]]:
        distinct = list(dict.fromkeys(names))
        findings = self._redactor.find([Field(as_spaced_words(name))] for name in distinct)
        mentions = {}
        for name, found in zip(distinct, findings, strict=True):
            own = KnownNames(each._replace(score=1) for each in found.names if _counts_in_identifier(each))
            mentions[name] = self._redactor.mentions_in(Field(name), (), own, self._people)
        return mentions


def _counts_in_identifier(name: Name) -> bool:
    """Programs depend on keys, and a tagger takes a lone word such as bill or max for a name."""
    words = name.text.split()
    if all(word in _USUAL_KEYS or is_ordinary_word(word) for word in words):
        return False
    return name.is_confident or (name.is_person and len(words) > 1)


def _report_renamings(new_names: dict[str, str]) -> None:
    shown = [f"{old!r:.60} to {new!r:.60}" for old, new in list(new_names.items())[:_MAX_RENAMINGS_SHOWN]]
    if len(new_names) > len(shown):
        shown.append(f"and {len(new_names) - len(shown):,} more")
    if shown:
        logger.info(f"Renamed {', '.join(shown)}. --keep lists what should stay.")


def redact_file(
    redactor: Redactor, source: str, output: str, options: LayoutOptions, inputs: Iterable[StrPath]
) -> None:
    """`inputs` are the other files that the output must not replace."""
    suffix = _WRITTEN_AS.get(suffix_of(source), suffix_of(source))
    is_named_format = suffix in _NAMED_FORMATS or suffix_of(output) in _NAMED_FORMATS
    if STANDARD_STREAM not in (source, output) and is_named_format and suffix_of(output) != suffix:
        raise ElmoError(f"The output has the format of {source}, so its name must end in the same extension, {suffix}.")
    rewriter = FileRedactor(redactor, shows_progress=True)
    with nullcontext() if output == STANDARD_STREAM else atomic_write(output, inputs=[source, *inputs]) as tmp_path:
        rewrite(open_file(source, options, SCHEMA, verbatim=True), tmp_path, rewriter)
    stem, _ = _split_extension(Path(output).name)
    if found := rewriter.mentions_in_identifiers([stem])[stem]:
        logger.warning(f"The name of {output} still holds {stem[found[0].start : found[0].end]!r}.")


def redact_folder(redactor: Redactor, source: str, output: str, options: LayoutOptions) -> None:
    """A file that cannot be read is left out, since it may hold names."""
    if output == STANDARD_STREAM or (Path(output).is_dir() and any(Path(output).iterdir())):
        raise ElmoError(f"The files of {source} need a new or an empty folder as --output.")
    if not (paths := files_matching(source)):
        raise ElmoError(f"{source} has no files.")

    rewriter = FileRedactor(redactor)
    with atomic_write(output, folder=True) as folder, progress_bar("Redacting", " files", iterable=paths) as bar:
        tmp_paths = {}
        for number, path in enumerate(bar):
            tmp_path = folder / f".{number}{_split_extension(path.name)[1]}"  # until all names are known
            try:
                rewrite(open_file(path, options, SCHEMA, verbatim=True), tmp_path, rewriter)
                tmp_paths[path.relative_to(source)] = tmp_path
            except ElmoError as error:
                tmp_path.unlink(missing_ok=True)
                logger.warning(f"{error} {path.name} is left out.")
        if not tmp_paths:
            raise ElmoError(f"None of the files of {source} could be redacted.")
        for path, new_path in _redacted_paths(list(tmp_paths), rewriter).items():
            (folder / new_path).parent.mkdir(parents=True, exist_ok=True)
            tmp_paths[path].rename(folder / new_path)


def _redacted_paths(paths: list[Path], rewriter: FileRedactor) -> dict[Path, Path]:
    parts = {path: [*path.parent.parts, _split_extension(path.name)[0]] for path in paths}
    new_names = rewriter.identifiers(part for some in parts.values() for part in some)
    new_paths = {}
    for path in paths:
        *folders, stem = (new_names[part] for part in parts[path])
        _, extension = _split_extension(path.name)
        new_paths[path] = Path(*folders, stem + extension + _WRITTEN_AS.get(extension.lower(), ""))
    return new_paths


def _split_extension(name: str) -> tuple[str, str]:
    """Only a known one counts, since the end of mira.holt is none."""
    stem = Path(name)
    while stem.suffix.lower() in _EXTENSIONS:
        stem = Path(stem.stem)
    return stem.name, name[len(stem.name) :]
