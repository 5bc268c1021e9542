"""From flags and a file to its `Layout`. Only this package guesses, and where a file has two readings it refuses.

file_format   Which format it is
grid          The delimiter, the quoting and the header of CSV or a sheet
columns       What a table's rows hold, and each column's role; with names and tags
conll         Likewise, for a word a line
offsets       How spans are counted
thresholds    Every number that those go by
"""

from dataclasses import replace

from ...errors import ElmoError
from ..layout import TABLE_FORMATS, Layout
from ..options import LayoutOptions, Schema
from ..source import Source
from ..standoff import webanno_features
from .columns import named_texts, sniff_columns
from .conll import sniff_conll
from .file_format import filled_sample, sniff_format
from .grid import named_by_user, sniff_delimited, sniff_workbook
from .names import ColumnNames
from .offsets import sniff_offsets

_SPAN_FORMATS = ("brat", "webanno", "spacy")
_LABELLED_LINE_FORMATS = ("trees", "fasttext")
_TEXT_TABLE_FORMATS = ("csv", "json", "jsonl")
_FORMATS_WITH = {
    "label": (*TABLE_FORMATS, *_LABELLED_LINE_FORMATS),
    "tags": (*TABLE_FORMATS, *_SPAN_FORMATS, "conll"),
    "brackets": ("conll",),
}
_ANNOTATION_NAMES = {"label": "labelled texts", "tags": "tagged words", "brackets": "CoNLL-2012's columns"}
_WEBANNO_ENTITIES = "NamedEntity.value"


class NoColumnsError(ElmoError):
    pass


def sniff(source: Source, options: LayoutOptions, schema: Schema) -> Layout:
    """
    Raises:
        ElmoError: If the file lacks what the schema asks for, or has two readings. The message names the flag.
    """
    if options.header is False and named_by_user(options):
        raise ElmoError("With --no-header, give each column as a number from 0.")
    layout = Layout(format=sniff_format(source, options, schema), encoding=source.encoding)
    if layout.format == "lines" and schema.reads_labels and options.format is None:
        return _annotated_layout_of_lines(source, layout, options, schema)
    _check_suits(layout, source.name, options, schema)
    return _completed(source, layout, options, schema)


def _completed(source: Source, layout: Layout, options: LayoutOptions, schema: Schema) -> Layout:
    if layout.format in TABLE_FORMATS:
        layout = _table_layout(source, layout, options, schema)
    elif layout.format == "conll" and not schema.all_columns:
        layout = sniff_conll(source, layout, options, schema)
    elif layout.format == "lines" and 1 not in schema.text_counts:
        layout = replace(layout, text_columns=("0",), pair_column="1")
    elif layout.format in _LABELLED_LINE_FORMATS and schema.reads_labels:
        layout = replace(layout, label_columns=("label",))
    elif layout.format in _SPAN_FORMATS and schema.reads_labels:
        layout = replace(layout, rows="spans")
        if layout.format == "webanno":
            layout = _with_webanno_feature(source, layout, options)
    if layout.rows == "spans":
        return sniff_offsets(source, layout, options)
    return layout


def _check_suits(layout: Layout, name: str, options: LayoutOptions, schema: Schema) -> None:
    texts, _ = named_texts(options, schema)
    if set(texts) - {"text"} and layout.format not in (*TABLE_FORMATS, "conll"):
        flag = options.columns_flag or "--text-column"
        raise NoColumnsError(f"{name} is read as {layout.format}, which has no columns for {flag}.")
    if 1 not in schema.text_counts and layout.format not in (*TABLE_FORMATS, "lines"):
        raise ElmoError(f"This model reads two texts, and {name} has one in each record.")
    if schema.annotation and schema.reads_labels and layout.format not in _FORMATS_WITH[schema.annotation]:
        wanted = _ANNOTATION_NAMES[schema.annotation]
        raise ElmoError(f"{name} is read as {layout.format}, which cannot hold {wanted}. Check --format.")


def _annotated_layout_of_lines(source: Source, layout: Layout, options: LayoutOptions, schema: Schema) -> Layout:
    """Plain lines have no labels. A file that should have them gets its usual reader, whose errors name the line."""
    if schema.annotation == "label":
        return _completed(source, replace(layout, format="csv"), options, schema)
    layout = _completed(source, replace(layout, format="conll"), options, schema)
    if layout.label_columns:  # which training would read as columns, and prediction as sentences
        raise ElmoError(
            f"{source.name} could be plain sentences, or {layout}. For that, add --format conll to each command that "
            "reads it, or end its name in .conll."
        )
    return layout


def _table_layout(source: Source, layout: Layout, options: LayoutOptions, schema: Schema) -> Layout:
    if layout.format in _TEXT_TABLE_FORMATS and not filled_sample(source) and not any(map(str.strip, source.lines())):
        if schema.reads_labels:
            raise ElmoError(f"{source.name} is empty.")
        return layout
    if layout.format == "csv":
        layout = sniff_delimited(source, layout, options, schema)
        if schema.all_columns:
            return with_given_columns(layout, options, source.name)
    if schema.all_columns:  # each sheet has its own columns, and a key of JSON counts at any depth
        return replace(layout, text_columns=tuple(options.columns))
    if layout.format == "workbook":
        layout = sniff_workbook(source, layout, options, schema)
    return sniff_columns(source, layout, options, schema)


def with_given_columns(layout: Layout, options: LayoutOptions, name: str) -> Layout:
    """For `Schema.all_columns`: the layout with those that the user has chosen, if any."""
    columns = ColumnNames(layout.names, name)
    flag = options.columns_flag or "--column"
    return replace(layout, text_columns=tuple(columns.given(column, flag) for column in options.columns))


def _with_webanno_feature(source: Source, layout: Layout, options: LayoutOptions) -> Layout:
    features = webanno_features(filled_sample(source))
    fitting = list(features)
    if given := options.label_column_name:
        fitting = [feature for feature in features if given in (feature, *feature.split("."))]
    elif _WEBANNO_ENTITIES in features:
        fitting = [_WEBANNO_ENTITIES]
    if len(fitting) != 1:
        raise ElmoError(f"{source.name} has the span features {list(features)}. Choose one with --label-column.")
    return replace(layout, names=features, label_columns=tuple(fitting))
