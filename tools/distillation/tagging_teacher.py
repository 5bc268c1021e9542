"""Fine-tune a RoBERTa on CoNLL-2003, tweets and synthetic mail, as the tagging teacher.

    python tools/distillation/tagging_teacher.py FacebookAI/roberta-large OUTPUT_DIR \\
        --conll eng.train --tweets btc/*.conll --mail mail.conll --valid eng.testa
"""

import argparse
from collections.abc import Callable
from random import Random
from typing import cast

import torch
from corpus import DEVICE
from torch import Tensor
from transformers import AutoModelForTokenClassification, AutoTokenizer, PreTrainedModel, TokenizersBackend

from modeling_elmo.tasks.examples import TaggedSentence
from modeling_elmo.tasks.metrics import score_tags
from modeling_elmo.tasks.ner import Tagging

TAGS = ["B-LOC", "B-MISC", "B-ORG", "B-PER", "I-LOC", "I-MISC", "I-ORG", "I-PER", "O"]
OUTSIDE_OR_MISC = "?"  # the tweets mark no MISC, so this is what their O means
ALLOWED_TAGS = {tag: [tag == other for other in TAGS] for tag in TAGS}
ALLOWED_TAGS[OUTSIDE_OR_MISC] = [tag in ("O", "B-MISC", "I-MISC") for tag in TAGS]

SOURCE_SHARES = {"conll": 0.76, "tweets": 0.14, "mail": 0.10}
CASE_SHARES: dict[Callable[[str], str], float] = {str.lower: 0.15, str.upper: 0.02, str: 0.83}
BATCH_SIZE = 96
LEARNING_RATE = 2.5e-5
WARMUP_SHARE = 0.08
MAX_WORDS = 64  # in a training sentence
MAX_SUBWORDS = 8  # of one word
WIDTH_STEP = 16  # batches are padded to a multiple of this


def read_tagged(paths: list[str]) -> list[TaggedSentence]:
    return [sentence for path in paths for sentence in Tagging.read_file(path).examples]


def read_tweets(paths: list[str]) -> list[TaggedSentence]:
    """A tweet in which an @handle is marked as a name is left out."""
    tweets = []
    for words, tags in read_tagged(paths):
        if not any(word.startswith("@") and tag != "O" for word, tag in zip(words, tags, strict=True)):
            tweets.append(TaggedSentence(words, [OUTSIDE_OR_MISC if tag == "O" else tag for tag in tags]))
    return tweets


def tune_cuda() -> None:
    if DEVICE == "cuda":
        torch.backends.cuda.matmul.allow_tf32 = True
        torch.backends.cuda.enable_cudnn_sdp(False)  # which plans anew for each shape


def load_tokenizer(name: str) -> TokenizersBackend:
    tokenizer = cast("TokenizersBackend", AutoTokenizer.from_pretrained(name))
    tokenizer.backend_tokenizer.no_padding()
    return tokenizer


def subwords_of(tokenizer: TokenizersBackend, words: list[str]) -> list[list[int]]:
    encoded = tokenizer.backend_tokenizer.encode_batch_fast([" " + word for word in words], add_special_tokens=False)
    return [word.ids[:MAX_SUBWORDS] or [tokenizer.unk_token_id] for word in encoded]


def word_logits(model: PreTrainedModel, tokenizer: TokenizersBackend, sentences: list[list[str]]) -> Tensor:
    """(N, K), from each word's first sub-word, sentence after sentence."""
    rows = []
    first_subwords = []
    for number, words in enumerate(sentences):
        row = [tokenizer.cls_token_id]
        for subwords in subwords_of(tokenizer, words):
            first_subwords.append((number, len(row)))
            row += subwords
        rows.append([*row, tokenizer.sep_token_id])

    width = -(-max(map(len, rows)) // WIDTH_STEP) * WIDTH_STEP
    ids = torch.tensor([row + [tokenizer.pad_token_id] * (width - len(row)) for row in rows], device=DEVICE)
    with torch.autocast(DEVICE, torch.bfloat16):
        logits = model(ids, ids != tokenizer.pad_token_id).logits
    return logits[torch.tensor(first_subwords, device=DEVICE).unbind(1)].float()


def interleave(sources: dict[str, list[TaggedSentence]], total: int, random: Random) -> list[TaggedSentence]:
    """Each source's share of the examples, in shuffled epochs, spread evenly over the run."""
    timed = []
    for name, share in SOURCE_SHARES.items():
        sentences = [sentence for sentence in sources[name] if len(sentence.words) <= MAX_WORDS]
        count = int(share * total) + 1
        epochs = (random.sample(sentences, len(sentences)) for _ in range(count // len(sentences) + 1))
        drawn = [sentence for epoch in epochs for sentence in epoch][:count]
        timed += [(place / count, sentence) for place, sentence in enumerate(drawn)]
    return [sentence for _, sentence in sorted(timed, key=lambda pair: pair[0])]


def fine_tune(
    model: PreTrainedModel, tokenizer: TokenizersBackend, sources: dict[str, list[TaggedSentence]], steps: int
) -> None:
    random = Random(0)
    examples = interleave(sources, steps * BATCH_SIZE, random)
    model.train()
    model.base_model.embeddings.requires_grad_(False)
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    for step in range(steps):
        batch = examples[step * BATCH_SIZE : (step + 1) * BATCH_SIZE]
        cases = random.choices(list(CASE_SHARES), list(CASE_SHARES.values()), k=BATCH_SIZE)
        sentences = [list(map(recase, words)) for recase, (words, _) in zip(cases, batch, strict=True)]
        logits = word_logits(model, tokenizer, sentences)
        is_allowed = torch.tensor([ALLOWED_TAGS[tag] for _, tags in batch for tag in tags], device=DEVICE)
        losses = logits.logsumexp(1) - logits.masked_fill(~is_allowed, -1e4).logsumexp(1)
        losses.mean().backward()

        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        warmup = (step + 1) / (WARMUP_SHARE * steps)
        decay = (1 - step / steps) / (1 - WARMUP_SHARE)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(warmup, decay)
        optimizer.step()
        optimizer.zero_grad()


@torch.no_grad()
def f1_of(model: PreTrainedModel, tokenizer: TokenizersBackend, examples: list[TaggedSentence]) -> float:
    model.eval()
    predicted = []
    for start in range(0, len(examples), BATCH_SIZE):
        sentences = [words for words, _ in examples[start : start + BATCH_SIZE]]
        best = word_logits(model, tokenizer, sentences).argmax(1)
        predicted += [[TAGS[i] for i in row.tolist()] for row in best.split(list(map(len, sentences)))]
    return score_tags(predicted, [tags for _, tags in examples], has_entities=True)["f1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("encoder")
    parser.add_argument("output_dir")
    for name in (*SOURCE_SHARES, "valid"):
        parser.add_argument(f"--{name}", nargs="+", required=True, metavar="FILE")
    parser.add_argument("--steps", type=int, default=1100)
    args = parser.parse_args()

    torch.manual_seed(0)
    tune_cuda()
    tokenizer = load_tokenizer(args.encoder)
    model = AutoModelForTokenClassification.from_pretrained(args.encoder, id2label=dict(enumerate(TAGS))).to(DEVICE)
    sources = {"conll": read_tagged(args.conll), "tweets": read_tweets(args.tweets), "mail": read_tagged(args.mail)}
    fine_tune(model, tokenizer, sources, args.steps)
    model.save_pretrained(args.output_dir)
    tokenizer.save_pretrained(args.output_dir)

    valid = read_tagged(args.valid)
    lower_cased = [TaggedSentence([word.lower() for word in words], tags) for words, tags in valid]
    print(f"Validation F1: {100 * f1_of(model, tokenizer, valid):.2f}")
    print(f"In lower case: {100 * f1_of(model, tokenizer, lower_cased):.2f}")


if __name__ == "__main__":
    main()
