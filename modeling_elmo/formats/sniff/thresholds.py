"""Every number by which a file's layout is judged."""

SAMPLE_SIZE = 200  # the lines or rows that are looked at
NEARLY_ALL = 0.9  # the share of them that must fit a format
MAJORITY = 0.5
MAX_FAULTY_SHARE = 0.05  # real corpora have a stray line in thousands; a wrong delimiter spoils far more
MIN_REGULAR_SHARE = 1 - MAX_FAULTY_SHARE
ROWS_BETWEEN_CHECKS = 10_000  # so that a long file that is misread fails early

MAX_PATH_DEPTH = 5  # into nested JSON
JSON_SAMPLE_LINES = 3
JSON_SAMPLE_CHARACTERS = 1000  # of each

# Tables
MAX_TITLE_ROWS = 20  # room for a title and some notes
MIN_SPLIT_SENTENCE_SHARE = 0.25  # of cells with several tags. A few sentences have one word, and a few words a space.
MIN_ROWS_FOR_UNIQUE_VALUES = 20  # in fewer, even a column of classes may repeat none

# Tags
MIN_OUTSIDE_SHARE = 0.25  # of the words, which are in no entity
MAX_DISTINCT_TAG_SHARE = 0.6
MAX_NESTED_SHARE = 1 / 3  # of the words in outer entities; GermEval's inner ones have a twentieth
MIN_CONLLU_COLUMNS = 8

# Word vectors
VECTOR_SAMPLE_LINES = 20  # the first of which may well be a word with a space in it
VECTOR_SAMPLE_BYTES = 1024
