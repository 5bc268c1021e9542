"""Train a reader on ELMo that finds a question's answer in a passage, from SQuAD's JSON.

    python examples/run_qa.py --model_name_or_path my-elmo --output_dir my-reader \
        --train_file train.json --validation_file dev.json --do_train --do_eval

It takes all of transformers' TrainingArguments. docs/fine-tuning.md explains the rest.
"""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

from modeling_elmo import ElmoError, ElmoForQuestionAnswering, tasks
from modeling_elmo.tasks import Question, Text

NO_LABEL = -100
NEW_HEAD = {
    "elmo_at": "both",
    "head_size": 64,
    "head_dropout": 0.2,
    "mix_dropout": 0.2,
    "word_vector_size": 100,
    "task_char_filters": 100,
}


@dataclass
class DataArguments(tasks.DataArguments):
    held_out_articles: int = field(default=0, metadata={"help": "Validate on the last N articles of --train_file."})


read_questions = cache(tasks.read_questions)  # one file may give both splits


def read_split(data: DataArguments, split: str) -> list[Question]:
    if not data.held_out_articles:
        return read_questions(data.path(split), encoding=data.encoding)
    questions = read_questions(data.path("train"), encoding=data.encoding)
    articles = sorted({question.article for question in questions})
    if data.validation_file or not 0 < data.held_out_articles < len(articles):
        raise ElmoError(f"--held_out_articles takes the place of --validation_file, and must be below {len(articles)}.")
    held_out = set(articles[-data.held_out_articles :])
    return [question for question in questions if (question.article in held_out) == (split == "validation")]


def main() -> None:
    experiment = tasks.Experiment(ElmoForQuestionAnswering, DataArguments, NEW_HEAD, per_device_eval_batch_size=32)
    train, dev = experiment.data.read(experiment.training, lambda split: read_split(experiment.data, split))

    @cache
    def text(string: str) -> Text:
        return Text.of(string, experiment.tokenizer)

    def windows(question: Question) -> list[Any]:
        return tasks.passage_windows(text(question.question), text(question.context))

    def encode(questions: list[Question]) -> list[dict[str, Any]]:
        """A row for each window. One that doesn't hold the first answer whole has no label."""
        sentences, labels = [], []
        for question in questions:
            start, end = question.answers[0]
            words = [i for i, span in enumerate(text(question.context).offsets) if span[0] < end and start < span[1]]
            for window in windows(question):
                places = dict(enumerate(window.positions, window.first))
                is_inside = bool(words) and words[0] in places and words[-1] in places
                first, last = (places[words[0]], places[words[-1]]) if is_inside else (NO_LABEL, NO_LABEL)
                sentences.append(window.sentences)
                labels.append({"start_positions": first, "end_positions": last})
        rows = tasks.encode_rows(experiment.tokenizer, sentences)
        return [row | label for row, label in zip(rows, labels, strict=True)]

    def score(logits: Any) -> dict[str, float]:
        rows = zip(*logits, strict=True)
        answers = [tasks.best_answer(text(q.context), [(window, *next(rows)) for window in windows(q)]) for q in dev]
        return tasks.score_answers([answer["answer"] for answer in answers], [q.answer_texts for q in dev])

    strings = dict.fromkeys(string for question in train for string in (question.question, question.context))
    model = experiment.model(text(string).words for string in strings)
    experiment.run(model, [row for row in encode(train) if row["start_positions"] != NO_LABEL], encode(dev), score)


if __name__ == "__main__":
    tasks.run_script(main)
