"""Train a semantic role labeller on ELMo, from the columns of CoNLL-2012 or of PropBank's releases.

    python examples/run_srl.py --model_name_or_path my-elmo --output_dir my-srl \
        --train_file train.gold_conll --validation_file dev.gold_conll --do_train --do_eval

It takes all of transformers' TrainingArguments. Copy it to change the head or the Trainer; `elmo train srl`
needs no script. docs/scripts.md explains the rest.
"""

from modeling_elmo import tasks

NEW_HEAD = tasks.default_head("srl")  # any setting of ElmoConfig can go in here


def main() -> None:
    experiment = tasks.TaskExperiment("srl", NEW_HEAD)
    trainer = tasks.ElmoTrainer(
        experiment.model,
        experiment.training,
        train_dataset=experiment.train_dataset,
        eval_dataset=experiment.eval_dataset,
        processing_class=experiment.tokenizer,
        compute_metrics=experiment.compute_metrics,
        preprocess_logits_for_metrics=experiment.preprocess_logits_for_metrics,
        callbacks=[],  # such as transformers.EarlyStoppingCallback(3)
    )
    experiment.run(trainer)


if __name__ == "__main__":
    tasks.run_script(main)
