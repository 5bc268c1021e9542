"""Train a tagger on ELMo: named entities, parts of speech, or any other tag for each word.

    python examples/run_ner.py --model_name_or_path my-elmo --output_dir my-tagger \
        --train_file train.conll --validation_file dev.conll --do_train --do_eval

It trains what `elmo train ner` does, and takes all of transformers' TrainingArguments too.
Copy it to change the head or the Trainer. docs/other-libraries.md explains the rest.
"""

from modeling_elmo import tasks

NEW_HEAD = tasks.default_head("ner")  # any setting of ElmoConfig can go in here


def main() -> None:
    experiment = tasks.TaskExperiment("ner", NEW_HEAD)
    trainer = tasks.ElmoTrainer(
        experiment.model,
        experiment.training,
        train_dataset=experiment.train_dataset,
        eval_dataset=experiment.eval_dataset,
        processing_class=experiment.tokenizer,
        compute_metrics=experiment.compute_metrics,
        preprocess_logits_for_metrics=experiment.preprocess_logits_for_metrics,
        callbacks=[],  # any of your own
    )
    experiment.run(trainer)


if __name__ == "__main__":
    tasks.run_script(main)
