"""The files of a run's folder that may hold users' text or paths, and the .gitignore that lists them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PRIVATE_FILES = (
    *("checkpoint-[0-9]*/", "replaced-[0-9]*/", "replaced-code-[0-9]*/", ".corpus/", ".elmo-*", ".lock"),
    *("test_predictions.*", "training_run.json", "trainer_state.json", "training_args.bin", "README.new.md"),
    *("logs/**/hparams.yml", "logs/**/events.out.tfevents.*", "runs/**/events.out.tfevents.*"),
)

_HEADING = b"# modeling-elmo: these may hold your text and your paths. git and `hf upload` obey this."
# An earlier release's rules, which hid the user's own files too.
_FORMER_RULES = re.compile(
    rb"# modeling-elmo: the rest of this folder.*\n"
    rb"(?:/\*\r?\n(?:!/.*\n)*?!/loss\.png|(?:/.*\n)*?/training_args\.bin)\r?\n"
)


def write_gitignore(folder: Path, private_output: Path | None = None) -> None:
    """The user's own rules stay. `private_output` is one more file in the folder to ignore."""
    path = folder / ".gitignore"
    before = path.read_bytes() if path.exists() else b""
    content = _FORMER_RULES.sub(b"", before)
    wanted = [_HEADING, *(f"/{name}".encode() for name in PRIVATE_FILES)]
    if private_output:
        name = private_output.resolve().relative_to(folder.resolve()).as_posix()
        wanted.append(b"/" + re.sub(r"[][*?\\]", r"\\\g<0>", name).encode())
    missing = [line + b"\n" for line in wanted if line not in content.splitlines()]
    if missing and content and not content.endswith(b"\n"):
        content += b"\n"
    content += b"".join(missing)
    if content != before:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


@contextmanager
def ignoring_private_files(folder: Path) -> Iterator[None]:
    """The file is there before any other. A run that fails without writing anything takes a new one away again."""
    before = set(folder.iterdir())
    write_gitignore(folder)
    try:
        yield
    finally:
        if set(folder.iterdir()) - before == {folder / ".gitignore"} and not (folder / "config.json").exists():
            (folder / ".gitignore").unlink()
