"""CSV, Parquet, Hugging Face data sets and compressed files."""

import csv
import datetime
import gzip
import json
import lzma

import datasets
import pandas
import pytest
from helpers import sentence, text

import graphner
from graphner import GraphnerError
from graphner.corpus import as_records
from graphner.data import limits

TEXT = "The dean of the University of Porto opened a new library on Monday."
ROWS = [{"id": "007", "body": TEXT, "label": "news"}, {"id": "008", "body": "", "label": "none"}]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl", "a.parquet", "a.csv.gz"])
def test_a_column_of_texts_is_tagged_and_the_others_are_kept(run, model_folder, tmp_path, name):
    path, table = tmp_path / name, pandas.DataFrame(ROWS)
    if name == "a.parquet":
        table.to_parquet(path)
    elif name == "a.jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        table.to_csv(path, index=False, sep="\t" if name == "a.tsv" else ";")
    if name != "a.tsv":
        assert "--text-column" in run("predict", model_folder(), path).stderr
    assert [record.annotated for record in graphner.read(path, text_column="body")] == [(), ()]
    for out in (tmp_path / "out.jsonl", tmp_path / "out.parquet", tmp_path / "out.csv"):
        run("predict", model_folder(), path, "--text-column", "body", "--out", out)
        assert [(record.text, len(record.entities), record.extra) for record in graphner.read(out)] == [
            (TEXT, 3, {"id": "007", "label": "news"}),
            ("", 0, {"id": "008", "label": "none"}),
        ]
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as stream:
        assert [row["id"] for row in csv.DictReader(stream)] == ["007", "007", "007", "008"]


def test_a_row_with_too_many_cells_is_refused(save):
    with pytest.raises(GraphnerError, match=r"a\.csv:3: this row has 3 cells for 2 columns"):
        graphner.read(save("a.csv", "id,text\n1,fine\n2,Well, no\n"))


def test_columns_that_look_like_entities_are_named(save, capsys):
    graphner.read(save("a.csv", 'sep=;\ntext;label\nDana;"[{""start"": 0, ""end"": 4}]"\n'))
    assert "'label', which looks like entities" in capsys.readouterr().err


def test_its_own_table_after_pandas_has_made_floats_of_it(tmp_path):
    records = [text("in Bergen", ("Bergen", "L")), text("nothing")]
    graphner.write(records, tmp_path / "a.csv")
    pandas.read_csv(tmp_path / "a.csv").to_csv(tmp_path / "b.csv", index=False)
    assert "3.0,9.0" in (tmp_path / "b.csv").read_text()
    assert graphner.read(tmp_path / "b.csv") == records


def test_parquet_keeps_all_that_the_native_format_does(tmp_path):
    records = [
        sentence("a b", (0, 2, "X"), pos=["N", "V"], heads=[1, -1], doc_id="d", annotated=["X"]),
        text("in Bergen", ("Bergen", "L")),
        text("", annotated=[]),
    ]
    graphner.write(records, tmp_path / "a.parquet")
    assert [each.to_dict() for each in graphner.read(tmp_path / "a.parquet")] == [
        r.to_dict() for r in records
    ]
    with pytest.raises(GraphnerError, match="values of 'doc_id'"):
        graphner.write([text("a", doc_id=1), text("b", doc_id="x")], tmp_path / "b.parquet")


def test_parquet_values_that_json_lacks(run, tmp_path):
    columns = {"text": [None], "day": [datetime.date(2020, 2, 1)], "weight": [float("nan")]}
    pandas.DataFrame(columns).to_parquet(tmp_path / "a.parquet")
    written = json.loads(run("convert", tmp_path / "a.parquet", "-").stdout)
    assert written == {"text": "", "entities": [], "annotated": [], "day": "2020-02-01", "weight": None}


def test_numbered_tags_take_their_names_from_the_data_set(tmp_path):
    tags = datasets.Sequence(datasets.ClassLabel(names=["O", "B-PER", "I-PER"]))
    features = datasets.Features({"tokens": datasets.Sequence(datasets.Value("string")), "ner_tags": tags})
    columns = {"tokens": [["Dana", "Roth", "ran"], []], "ner_tags": [[1, 2, 0], []]}
    dataset = datasets.Dataset.from_dict(columns, features=features)
    dataset.to_parquet(tmp_path / "a.parquet")
    for given_as in (
        dataset,
        dataset.with_format("numpy"),
        dataset.to_iterable_dataset(),
        tmp_path / "a.parquet",
    ):
        assert as_records(given_as) == [sentence("Dana Roth ran", (0, 2, "PER")), sentence("")]
    with pytest.raises(GraphnerError, match="holds numbers"):
        as_records(datasets.Dataset.from_dict(columns))
    with pytest.raises(GraphnerError, match="Give one of them: train"):
        as_records(datasets.DatasetDict(train=dataset))
    with pytest.raises(GraphnerError, match="cannot take records from DataFrame"):
        as_records(dataset.to_pandas())


@pytest.mark.parametrize(("suffix", "library"), [(".gz", gzip), (".xz", lzma)])
def test_compressed_files(tmp_path, monkeypatch, suffix, library):
    records, path = [sentence("a b", (0, 1, "X"))], tmp_path / f"a.conll{suffix}"
    graphner.write(records, path)
    assert library.decompress(path.read_bytes()) == b"a\tB-X\nb\tO\n\n"
    assert graphner.read(path) == records
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(GraphnerError, match=f"not a whole {suffix} file"):
        graphner.read(path)
    path.write_bytes(library.compress(b"a O\n" * 1000))
    monkeypatch.setattr(limits, "BYTES_AT_ONCE", 500)
    with pytest.raises(GraphnerError, match="more than the limit of 500 bytes"):
        graphner.read(path)


def test_a_file_that_is_not_parquet(save):
    with pytest.raises(GraphnerError, match="not a whole Parquet file"):
        graphner.read(save("a.parquet", {"text": "a"}))


def test_a_damaged_value_in_parquet_is_refused(tmp_path):
    file = tmp_path / "a.parquet"
    graphner.write([graphner.Text("Mira left Porto")], file)
    file.write_bytes(file.read_bytes().replace(b"Mira", b"Mura"))
    with pytest.raises(graphner.GraphnerError, match="not a whole Parquet file"):
        graphner.read(file)
