"""A few examples of each task, in its own format."""

import json

ROWS = [
    (["Ann", "Lee", "left", "Rome", "."], ["I-PER", "I-PER", "O", "I-LOC", "O"]),
    (["Oslo", "likes", "Bob"], ["I-LOC", "O", "I-PER"]),
]
STORY = "Ann Lee left Rome.  She met Bob in Malmö."
ANSWERS = {"Who left?": "Ann Lee", "Where did she meet him?": "Malmö"}
QUESTIONS = [
    {"question": question, "answers": [{"text": text, "answer_start": STORY.index(text)}]}
    for question, text in ANSWERS.items()
]
FILES = {
    "ner": "".join("".join(f"{word} {tag}\n" for word, tag in zip(*row, strict=True)) + "\n" for row in ROWS),
    "classification": "(4 (2 A) (4 (4 fine) (2 film)))\n(0 (0 Dull) (1 (2 and) (1 long)))\n",
    "nli": "premise,hypothesis,label\nA cat sat.,A cat exists.,yes\nA cat sat.,Nothing sat.,no\nIt is.,Is it?,-\n",
    "qa": json.dumps({"data": [{"paragraphs": [{"context": STORY, "qas": QUESTIONS}]}] * 2}),
    "srl": (
        "d 0 0 Ann (ARG0* (ARG0*\nd 0 1 Lee *) *)\nd 0 2 left (V*) *\nd 0 3 and * *\nd 0 4 met * (V*)\n"
        "d 0 5 Bob * (ARG1*)\nd 0 6 . * *\n\nd 0 0 Hello -\nd 0 1 ! -\n"
    ),
    "coref": (
        "#begin document\nd 0 0 Ann (0\nd 0 1 Lee 0)\nd 0 2 left -\nd 0 3 Rome (1)\nd 0 4 . -\n\n"
        "d 0 0 She (0)\nd 0 1 met -\nd 0 2 Bob (2)\nd 0 3 there (1)\nd 0 4 . -\n\n#end document\n"
    ),
}
