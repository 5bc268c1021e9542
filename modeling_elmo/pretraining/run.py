"""A pre-training run from start to end: check, prepare, train, write the model."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from accelerate.utils import broadcast

from ..errors import ElmoError
from ..files.reading import STANDARD_STREAM
from ..files.run_files import CARD, CORPUS, MODEL_FILES
from ..files.run_folder import checkpoints_in, lock_output_dir, remove_checkpoints, write_results
from ..files.settings import Settings
from ..formats.corpora import TextSources
from ..loading.classes import with_splitter
from ..loading.folders import load, load_bilm, save
from ..model.configuration_elmo import ElmoConfig
from ..model.modeling_elmo_bilm import ElmoForLanguageModeling
from ..model.tokenization_elmo import ElmoTokenizer
from ..processes import main_process_only
from . import checkpoints, starting_point
from .checkpoints import Progress
from .corpus import Corpus, prepare
from .distillation import DistillationHeads
from .dropout import draw_dropout, draw_dropout_by_sentence
from .learner import Learner
from .loop import Loop
from .recipe import Recipe
from .report import Metrics, has_other_metrics, origin_of, training_card
from .sources import check_all_match
from .teacher_outputs import TeacherOutputs, label_corpus
from .vector_start import start_from_vectors

logger = logging.getLogger(__name__)

_LONGEST_WAIT = timedelta(hours=24)  # the other processes wait while the first reads the corpus


def pretrain(
    train: TextSources,
    valid: TextSources | None,
    folder: Path,
    settings: Settings,
    *,
    words: list[str] | None = None,
    start_from: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    trackers: list[str] | None = None,
) -> None:
    """Train by the recipe that `settings` describe."""
    if valid and STANDARD_STREAM in valid.sources:
        raise ElmoError("--valid is read many times, so it cannot be standard input.")
    sources = [*train.sources, *(valid.sources if valid else ())]
    with ExitStack() as stack:
        accelerator = stack.enter_context(_accelerator(folder, trackers or []))
        with main_process_only() as is_main:
            if is_main:
                check_all_match(settings.get("sources", {}), sources)
                stack.enter_context(
                    _locked_output_dir(
                        folder,
                        [start_from, settings.get("teacher"), settings.get("sentence_teacher"), *sources],
                        resume,
                        overwrite,
                    )
                )
                if valid is not None and not sum(bool("".join(sentence).strip()) for sentence in valid.sentences()):
                    raise ElmoError(f"There are no words in {', '.join(valid.sources)}.")

        if resume and (found := checkpoints_in(folder)):
            learner, corpus, teachers, progress = _resume(found[-1], train, settings, accelerator)
        else:
            learner, corpus, teachers, progress = _begin(folder, train, settings, words, start_from, accelerator)
        if is_main:
            processes = f" in {accelerator.num_processes} processes" if accelerator.num_processes > 1 else ""
            logger.info(f"Training on {corpus.words:,} words{processes}")
            if progress.step:
                logger.info(f"Resuming from step {progress.step}")
            else:
                remove_checkpoints(checkpoints_in(folder))  # with --overwrite, and only now that all is ready
        accelerator.init_trackers("logs", {name: str(value) for name, value in asdict(learner.recipe).items()})

        loop = Loop(learner, corpus, teachers, valid, progress, Metrics(folder, accelerator, progress.step), folder)
        loop.run()
        corpus.close()
        accelerator.wait_for_everyone()
        if not is_main:
            return
        score = loop.validate()
        loop.metrics.plot()
        with write_results(folder) as tmp_path:
            save(learner.model, learner.tokenizer, tmp_path)
            card = training_card(learner.model, learner.recipe, train, valid, corpus, progress, score)
            (tmp_path / CARD).write_text(card, encoding="utf-8")
        shutil.rmtree(folder / CORPUS, ignore_errors=True)


def _begin(
    folder: Path,
    train: TextSources,
    settings: Settings,
    words: list[str] | None,
    start_from: str | None,
    accelerator: Accelerator,
) -> tuple[Learner, Corpus, TeacherOutputs, Progress]:
    recipe = Recipe.of(settings)
    trained = None
    if start_from is None:
        width = recipe.config(recipe.vocab_size).max_characters_per_token
        tokenizer = ElmoTokenizer(splitter=recipe.splitter, max_characters_per_token=width)
    else:
        if "size" in settings or "model" in settings:
            raise ElmoError(
                "The model of --from has its size already. Leave out --size, and size and model in the recipe."
            )
        if recipe.word_vectors:
            raise ElmoError("The model of --from has learnt its words already. Leave out word_vectors.")
        trained, tokenizer = load_bilm(start_from)
        tokenizer = with_splitter(tokenizer, settings.get("splitter"))
        recipe = Recipe.of({**settings, "splitter": tokenizer.splitter})
    corpus = _corpus(train, tokenizer, recipe, folder)
    model, tokenizer = starting_point.build(trained, tokenizer, words, corpus, recipe)
    teachers = label_corpus(corpus, recipe, accelerator.device)
    if recipe.word_vectors:
        with main_process_only() as is_main:
            if is_main:
                start_from_vectors(model, tokenizer, recipe.word_vectors, recipe.seed)
        for weight in model.parameters():
            weight.data = broadcast(weight.data.to(accelerator.device))
    model.config.origin = origin_of(start_from)
    model.config.is_sentence_encoder = bool(recipe.sentence_teacher) or model.config.is_sentence_encoder
    has_new_softmax = trained is not None and trained is not model
    progress = Progress(corpus.digest, start_from, has_new_softmax, teachers.digests)
    heads = _distillation_heads(model.config, teachers, recipe.seed)
    return Learner(model, tokenizer, recipe, accelerator, heads), corpus, teachers, progress


def _resume(
    checkpoint: Path, train: TextSources, settings: Settings, accelerator: Accelerator
) -> tuple[Learner, Corpus, TeacherOutputs, Progress]:
    earlier, progress = checkpoints.read_state(checkpoint)
    recipe = Recipe.of({**earlier, **settings})
    recipe.check_continues(Recipe.of(earlier))
    model, tokenizer = load(ElmoForLanguageModeling, checkpoint)
    corpus = _corpus(train, tokenizer, recipe, checkpoint.parent)
    if corpus.digest != progress.corpus_digest:
        raise ElmoError(
            f"The training text is not what {checkpoint} was trained on. Give the run's own files and --format or, "
            "for new text, use --from."
        )
    teachers = label_corpus(corpus, recipe, accelerator.device)
    if teachers.digests != progress.teacher_digests:
        raise ElmoError(f"The teacher is not the one that {checkpoint} learnt from. For a new teacher, use --from.")
    heads = _distillation_heads(model.config, teachers, recipe.seed)
    dropout = draw_dropout_by_sentence if progress.first_format_version == 1 else draw_dropout
    learner = Learner(model, tokenizer, recipe, accelerator, heads, dropout)
    checkpoints.restore(checkpoint, learner)
    return learner, corpus, teachers, progress


def _distillation_heads(config: ElmoConfig, teachers: TeacherOutputs, seed: int) -> DistillationHeads | None:
    if not any(teachers):
        return None
    torch.manual_seed(seed)  # all processes start alike
    return DistillationHeads(config, *(outputs.size if outputs else 0 for outputs in teachers))


def _corpus(train: TextSources, tokenizer: ElmoTokenizer, recipe: Recipe, folder: Path) -> Corpus:
    with main_process_only() as is_main:
        if is_main:
            prepare(train, tokenizer, recipe, folder / CORPUS)
    if not (folder / CORPUS).is_dir():
        raise ElmoError(f"This machine cannot see {folder}. All machines of a run must share that folder.")
    return Corpus(folder / CORPUS)


@contextmanager
def _locked_output_dir(folder: Path, inputs: list[str | None], resume: bool, overwrite: bool) -> Iterator[None]:
    def is_resumable() -> bool:
        return any((checkpoint / checkpoints.STATE_FILE).exists() for checkpoint in checkpoints_in(folder))

    with lock_output_dir(folder, MODEL_FILES, inputs, resume=resume, overwrite=overwrite, is_resumable=is_resumable):
        if not (overwrite or is_resumable()) and has_other_metrics(folder):
            raise ElmoError(f"{folder} has another tool's metrics.jsonl. Choose another folder, or add --overwrite.")
        yield


@contextmanager
def _accelerator(folder: Path, trackers: list[str]) -> Iterator[Accelerator]:
    cpu = not torch.accelerator.is_available() or os.environ.get("ACCELERATE_USE_CPU", "").lower() == "true"
    group = InitProcessGroupKwargs(backend=None, timeout=_LONGEST_WAIT)
    try:
        accelerator = Accelerator(cpu=cpu, log_with=trackers or None, project_dir=folder, kwargs_handlers=[group])
    except ValueError as error:
        raise ElmoError(f"Accelerate refuses these settings: {error}") from error
    if len(accelerator.log_with) < len(set(trackers)):
        raise ElmoError(f"Not all of the trackers {', '.join(trackers)} are installed. Install them with pip.")
    yield accelerator
    for tracker in accelerator.trackers:  # `end_training` would also leave the process group, which is too early
        tracker.finish()
