"""Run one of the paper's comparisons on any of the six tasks, and gather the results.

    python examples/sweep.py ner layers --output_dir sweeps/ner --plot layers.png \
        --recipe configuration/tasks/ner_small.yaml --train_file train.conll --validation_file dev.conll

Other flags go to examples/run_TASK.py. Finished runs are skipped, and a task's sweeps share them through one
--output_dir. docs/analysis.md explains each sweep.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from modeling_elmo import ElmoConfig, ElmoError, tasks

Settings = dict[str, Any]

TASKS = ("ner", "classification", "nli", "qa", "srl", "coref")
OFF = {"elmo_at": "none"}
SHARES = (0.01, 0.1, 1.0)
SWEEPS: dict[str, dict[str, Settings]] = {
    "elmo": {"baseline": OFF, "with ELMo": {}},
    "layers": {
        "baseline": OFF,
        "top layer": {"mix_layers": "top"},
        "all, λ = 1": {"mix_l2": 1.0},
        "all, λ = 0.001": {"mix_l2": 0.001},
    },
    "placement": {"baseline": OFF} | {place: {"elmo_at": place} for place in ("input", "both", "output")},
    "domain": {"baseline": OFF, "with ELMo": {}, "domain-tuned": {"biLM": "tuned"}},
    "data": {
        f"{share:.0%} {name}": {"train_share": share, **settings}
        for share in SHARES
        for name, settings in (("baseline", OFF), ("with ELMo", {}))
    },
}


class Runner:
    def __init__(self, args: argparse.Namespace, flags: list[str]) -> None:
        self.script = Path(__file__).with_name(f"run_{args.task}.py")
        self.folder = Path(args.output_dir)
        self.given = {"model_name_or_path": "mini-v3"} | tasks.given_settings(flags)
        self.flags = [*flags, "--model_name_or_path", self.given["model_name_or_path"], "--overwrite"]
        self.flags += ["--eval_steps", 0.999 / args.evaluations, "--save_strategy", "no"]  # it scores the last update
        threads = {"OMP_NUM_THREADS": str(max(1, (os.cpu_count() or 1) // args.jobs))}
        self.environment = threads | dict(os.environ) if args.jobs > 1 else None
        usual = {"elmo_at": ElmoConfig.elmo_at, "mix_l2": ElmoConfig.mix_l2, "train_share": 1.0}
        self.settings = usual | tasks.default_settings(args.task, fill_auto=True) | self.given

    def run(self, changes: Settings, seed: int) -> Settings:
        """Train, unless that is done. Gives the final score, and the score at each evaluation before."""
        changes = {name: value for name, value in changes.items() if value != self.settings.get(name)}
        folder = self.folder / "_".join(f"{name}={value}" for name, value in (changes | {"seed": seed}).items())
        if changes.pop("biLM", None):
            changes["model_name_or_path"] = self.folder / "tuned-bilm"
        # A hundredth of the data gets a tenth of the updates.
        if "max_steps" not in self.given:
            changes["num_train_epochs"] = self.settings["num_train_epochs"] / changes.get("train_share", 1) ** 0.5
        flags = [part for name, value in (changes | {"seed": seed}).items() for part in (f"--{name}", value)]
        self.once(folder, self.script, *self.flags, *flags, "--do_train", "--do_eval", "--output_dir", folder)

        final = json.loads((folder / "eval_results.json").read_text())
        metric = next(name for name in ("eval_f1", "eval_accuracy", "eval_spearman") if name in final)
        state = json.loads((folder / "trainer_state.json").read_text())
        history = [(entry["step"], entry[metric]) for entry in state["log_history"] if metric in entry]
        return {"metric": metric.removeprefix("eval_"), "score": final[metric], "history": history}

    def tune_bilm(self) -> None:
        """One epoch as a language model on the task's training text, as in the paper."""
        text = self.folder / "train-text"
        tuned = self.folder / "tuned-bilm"
        flags = ["--do_train", "--max_steps", 1, "--eval_strategy", "no", "--do_eval", "false", "--output_dir", text]
        self.once(text, self.script, *self.flags, *flags, "--save_train_text", text / "text.txt")
        flags = ["--train", text / "text.txt", "--pretokenized", "--output-dir", tuned, "--resume"]
        self.once(tuned, "-m", "modeling_elmo", "pretrain", "--from", self.given["model_name_or_path"], *flags)

    def once(self, folder: Path, *command: object) -> None:
        stamp = folder / "finished.json"
        log = folder / "log.txt"
        if stamp.exists():
            earlier = json.loads(stamp.read_text())
            if changed := [name for name in earlier | self.given if earlier.get(name) != self.given.get(name)]:
                raise ElmoError(f"{folder} was run with another {changed[0]}. Choose another --output_dir.")
            return
        sys.stderr.write(f"Running {folder}\n")  # in one piece, as other threads write too
        folder.mkdir(parents=True, exist_ok=True)
        with log.open("w") as file:
            done = subprocess.run([sys.executable, *map(str, command)], stdout=file, stderr=file, env=self.environment)
        if done.returncode:
            last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise ElmoError(f"The run in {folder} failed: {last_line}\n{log} has the rest.")
        stamp.with_suffix(".partial").write_text(json.dumps(self.given))
        stamp.with_suffix(".partial").replace(stamp)


def summarise(runs: dict[str, list[Settings]]) -> list[Settings]:
    """Each row is compared with the last baseline above it, seed by seed for the updates."""
    rows: list[Settings] = []
    for name, seeds in runs.items():
        scores = [run["score"] for run in seeds]
        if name.endswith("baseline"):
            base = fmean(scores)
            bests = [max(score for _, score in run["history"]) for run in seeds]
        reached = [
            next((step for step, score in run["history"] if score >= best), None)
            for run, best in zip(seeds, bests, strict=True)
        ]
        rows.append(
            {
                "name": name,
                "metric": seeds[0]["metric"],
                "scores": scores,
                "mean": fmean(scores),
                "deviation": stdev(scores) if len(scores) > 1 else None,
                "error_reduction": (fmean(scores) - base) / (1 - base) if base < 1 else None,
                "updates_to_baselines_best": reached,
            }
        )
    return rows


def print_rows(rows: list[Settings]) -> None:
    print(f"{'':16}{rows[0]['metric']:>12}  error reduction  updates to the baseline's best")
    for row in rows:
        score = f"{100 * row['mean']:.1f}" + ("" if row["deviation"] is None else f" ± {100 * row['deviation']:.1f}")
        reduction = f"{row['error_reduction']:.1%}" if row["error_reduction"] else ""
        updates = ", ".join(str(step or "never") for step in row["updates_to_baselines_best"])
        print(f"{row['name']:16}{score:>12}{reduction:>17}  {updates}")


def draw(figure: Any, rows: list[Settings], args: argparse.Namespace) -> None:
    axes = figure.subplots()
    by_share = args.sweep == "data"
    for side, some in enumerate([rows[::2], rows[1::2]] if by_share else [rows]):
        names = [row["name"].split()[0] if by_share else row["name"] for row in some]
        means, deviations = ([100 * (row[key] or 0) for row in some] for key in ("mean", "deviation"))
        axes.errorbar(names, means, deviations, fmt="o-" if by_share else "o", label=["baseline", "with ELMo"][side])
        for name, mean in zip(names, means, strict=True):
            offset = (-26, 5) if side else (8, -12)
            axes.annotate(f"{mean:.1f}", (name, mean), xytext=offset, textcoords="offset points")
    axes.set(title=f"{args.task}: {args.sweep}", ylabel=f"validation {rows[0]['metric'].replace('f1', 'F1')} (%)")
    axes.margins(0.15)
    axes.grid(axis="y", alpha=0.3)
    if by_share:
        axes.set_xlabel("share of the training data")
        axes.legend(frameon=False)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("sweep", choices=SWEEPS)
    parser.add_argument("--output_dir", required=True, help="gets a folder for each run")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--evaluations", type=int, default=10, help="in each run (default: 10)")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time, which share the CPU's cores")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")
    parser.add_argument("--plot", metavar="FILE", help="also draw the result, as .png or .svg")
    args, flags = parser.parse_known_args()
    if min(args.jobs, args.evaluations) < 1:
        parser.error("--jobs and --evaluations must be at least 1")
    runner = Runner(args, flags)

    with tasks.open_figure(args.plot) as figure, ThreadPoolExecutor(args.jobs) as pool:
        if args.sweep == "domain":
            runner.tune_bilm()
        wanted = [(name, seed) for name in SWEEPS[args.sweep] for seed in dict.fromkeys(args.seeds)]
        results = pool.map(lambda job: runner.run(SWEEPS[args.sweep][job[0]], job[1]), wanted)
        runs: dict[str, list[Settings]] = {}
        for (name, _), result in zip(wanted, results, strict=True):
            runs.setdefault(name, []).append(result)
        rows = summarise(runs)
        if figure:
            draw(figure, rows, args)
    if args.json:
        print(json.dumps(rows))
    else:
        print_rows(rows)


if __name__ == "__main__":
    tasks.run_script(main)
