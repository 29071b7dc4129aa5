"""Every reader on one small corpus, clean and as people really save it, and every writer's round trip."""

import csv
import json
import re
from dataclasses import replace

import pytest
from helpers import sentence, text, triples
from hypothesis import given
from hypothesis import strategies as st

import graphner
from graphner import Entity, GraphnerError, Sentence, Text
from graphner.corpus.tags import decode_tags
from graphner.corpus.writing import WRITERS
from graphner.data import limits
from graphner.data.records import with_nesting

TOKENS = ["Bank", "of", "Kenya", "rose"]
TEXT = "Bank of Kenya rose"
EXPECTED = [("Bank of Kenya", "ORG"), ("Kenya", "LOC")]
BY_TOKEN = [(0, 3, "ORG"), (2, 3, "LOC")]
BY_CHARACTER = [(0, 13, "ORG"), (8, 13, "LOC")]


def objects(spans, *names):
    return [dict(zip(names, span, strict=True)) for span in spans]


def line(**fields):
    return json.dumps(fields) + "\n"


def studio_task(*annotations):
    values = [{"start": a, "end": b, "text": TEXT[a:b], "labels": [label]} for a, b, label in BY_CHARACTER]
    whole = {"result": [{"type": "labels", "value": value} for value in values]}
    return {"data": {"body": TEXT}, "annotations": [*annotations, whole]}


def conllu(*misc):
    rows = zip(TOKENS, (4, 3, 1, 0), misc, strict=True)
    return "".join(
        f"{n}\t{word}\t_\tX\tNN\t_\t{head}\tdep\t_\t{m}\n" for n, (word, head, m) in enumerate(rows, 1)
    )


def bioc(*annotations, offset=0):
    passage = f"<passage><offset>{offset}</offset><text>{TEXT}</text>\n{''.join(annotations)}</passage>"
    return f'<?xml version="1.0"?>\n<collection>\n<document><id>7</id>\n{passage}</document></collection>\n'


def bioc_annotation(label, mention, *places):
    locations = "".join(f'<location offset="{offset}" length="{length}"/>' for offset, length in places)
    return f'<annotation><infon key="type">{label}</infon>{locations}<text>{mention}</text></annotation>\n'


BRAT = "T1\tORG 0 13\tBank of Kenya\nT2\tLOC 8 13\tKenya\nR1\tIn Arg1:T1 Arg2:T2\n"
SAMPLES = {
    "tokens.jsonl": line(tokens=TOKENS, entities=objects(BY_TOKEN, "start", "end", "label")),
    "text.jsonl": line(text=TEXT, entities=objects(BY_CHARACTER, "start_char", "end_char", "label")),
    "brat.ann": BRAT,
    "iob2.conll": "Bank\tB-ORG\tO\nof\tI-ORG\tO\nKenya\tI-ORG\tB-LOC\nrose\tO\tO\n\n",
    "iob1.txt": "-DOCSTART- -X- O O O\n\nBank NN I-NP I-ORG O\nof IN I-PP I-ORG O\n"
    "Kenya NN I-NP I-ORG I-LOC\nrose VB I-VP O O\n",
    "blanks.tsv": "Bank\tB-ORG\t_\nof\tI-ORG\t_\nKenya\tI-ORG\tB-LOC\nrose\tO\t_\n",
    "bioes.iob": "Bank B-ORG O\nof I-ORG O\nKenya E-ORG S-LOC\nrose O O\n",
    "stacked.bmes": "Bank B-ORG\nof M-ORG\nKenya E-ORG|S-LOC\nrose O\n",
    "germeval.tsv": "#\tsource\t[date]\t\n"
    "1\tBank\tB-ORG\tO\n2\tof\tI-ORG\tO\n3\tKenya\tI-ORG\tB-LOC\n4\trose\tO\tO\n",
    "gum.conllu": "# global.Entity = GRP-etype-other\n"
    + conllu("Entity=(1-ORG-x", "_", "Entity=(2-LOC-x)1)", "_"),
    "w2ner.json": json.dumps(
        [{"sentence": TOKENS, "ner": objects([([0, 1, 2], "ORG"), ([2], "LOC")], "index", "type")}]
    ),
    "spert.json": json.dumps(
        [{"tokens": TOKENS, "entities": objects(BY_TOKEN, "start", "end", "type"), "relations": {}}]
    ),
    "cnn.jsonlines": line(tokens=TOKENS, entity_mentions=objects(BY_TOKEN, "start", "end", "entity_type")),
    "mrc.json": json.dumps(
        objects(
            [(TEXT, "ORG", ["0;2"], "0.1"), (TEXT, "LOC", ["2;2"], "0.2")],
            "context",
            "entity_label",
            "span_position",
            "qas_id",
        ),
        indent=1,
    ),
    "dygie.jsonl": line(sentences=[["So", "."], TOKENS], ner=[[], [[2, 4, "ORG"], [4, 4, "LOC"]]]),
    "muis_lu.data": f"So .\nRB .\n\n\n{TEXT}\nNN IN NN VB\n0,3 G#ORG|2,3 G#LOC\n\n",
    "doccano.jsonl": line(text="", label=[]) + line(text=TEXT, label=BY_CHARACTER),
    "doccano2.jsonl": line(text="", entities=[])
    + line(text=TEXT, entities=objects(BY_CHARACTER, "start_offset", "end_offset", "label")),
    "studio.json": json.dumps(studio_task({"was_cancelled": True, "result": []}), indent=1),
    "studio_min.json": json.dumps(
        [{"text": TEXT, "ner": [r["value"] for r in studio_task()["annotations"][0]["result"]]}]
    ),
    "prodigy.jsonl": line(text=TEXT, spans=objects(BY_CHARACTER, "start", "end", "label"))
    + line(text=TEXT, spans=[{"start": 0, "end": 4, "label": "X"}], answer="reject"),
    "pubtator.txt": "7|t|Bank of\n7|a|Kenya rose\n"
    "7\t0\t13\tBank of Kenya\tORG\tD1\n7\t8\t13\tKenya\tLOC\n7\tCID\tD1\tD2\n",
    "bioc.xml": bioc(
        bioc_annotation("ORG", "Bank of Kenya", (0, 13)), bioc_annotation("LOC", "Kenya", (8, 5))
    ),
    "tags.jsonl": line(
        tokens=TOKENS, ner_tags=["B-ORG", "I-ORG", "I-ORG", "O"], nested_ner_tags=["O", "O", "B-LOC", "O"]
    ),
    "gliner.json": json.dumps([{"tokenized_text": TOKENS, "ner": [[0, 2, "ORG"], [2, 2, "LOC"]]}]),
    "spacy_doc.jsonl": line(
        text=TEXT,
        ents=objects(BY_CHARACTER[:1], "start", "end", "label"),
        spans={"sc": objects(BY_CHARACTER, "start", "end", "label")},
    ),
    "spacy_pairs.json": json.dumps([[TEXT, {"entities": BY_CHARACTER}]], indent=1),
    "spacy_pairs.jsonl": json.dumps([TEXT, {"entities": BY_CHARACTER}]) + "\n",
    "inception.tsv": f"#FORMAT=WebAnno TSV 3.3\n#T_SP=custom.Span|label\n\n\n#Text={TEXT}\n"
    "1-1\t0-4\tBank\tORG[1]\n1-2\t5-7\tof\tORG[1]\n1-3\t8-13\tKenya\tORG[1]|LOC[2]\n1-4\t14-18\trose\t_\n",
    "table.csv": "record,doc_id,label,start,end,entity,score,fragments,text,tokens\n"
    f"1,,ORG,0,13,Bank of Kenya,,,{TEXT},\n"
    "1,,LOC,8,13,Kenya,,,,\n",
}
VARIANTS = {
    "clean": lambda content: content,
    "byte-order mark": lambda content: "\ufeff" + content,
    "CRLF": lambda content: content.replace("\n", "\r\n"),
    "CR": lambda content: content.replace("\n", "\r"),
    "trailing spaces": lambda content: content.replace("\n", " \n"),
    "blank lines around": lambda content: f"\n \n{content}\n\t\n\n",
    "trailing tabs": lambda content: content.replace("\n", "\t\n"),
    "spaces for tabs": lambda content: content.replace("\t", "  "),
    "no last newline": lambda content: content.rstrip("\n"),
}


def saved(folder, name, content):
    path = folder / name
    path.write_text(content, "utf-8", newline="")
    if path.suffix.lower() == ".ann":
        path.with_suffix(".txt").write_text(TEXT)
    return path


def mentions(records):
    return sorted((entity.text, entity.label) for record in records for entity in with_nesting(record))


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_as_people_save_it(tmp_path, name):
    for variant, change in VARIANTS.items():
        assert mentions(graphner.read(saved(tmp_path, name, change(SAMPLES[name])))) == EXPECTED, variant
    assert mentions(graphner.read(saved(tmp_path, name.upper(), SAMPLES[name]))) == EXPECTED


@pytest.mark.parametrize("name", SAMPLES)
def test_a_blank_line_after_each_line_is_never_misread(tmp_path, name):
    try:
        assert mentions(graphner.read(saved(tmp_path, name, SAMPLES[name].replace("\n", "\n\n")))) == EXPECTED
    except GraphnerError as error:
        assert re.match(rf".*{name}:\d+: ", str(error))


@pytest.mark.parametrize("name", SAMPLES)
@given(data=st.data())
def test_a_damaged_file_never_gives_a_traceback(tmp_path_factory, name, data):
    content = SAMPLES[name]
    start = data.draw(st.integers(0, len(content)))
    patch = data.draw(st.sampled_from(["", "\n", "\t", "9", "-", '"', "[]", "null", "²", " "]))
    damaged = content[:start] + patch + content[start + data.draw(st.integers(0, 5)) :]
    try:
        mentions(graphner.read(saved(tmp_path_factory.getbasetemp(), name, damaged)))
    except GraphnerError as error:
        assert name in str(error)


BROKEN = [
    ("a.jsonl", '{"tokens": []}\n\n{"tokens": [}\n', r":3: broken JSON"),
    ("a.json", '[{"text": ""},\n{"text": ""} {}]', r":2: broken JSON"),
    ("a.json", '[{"text": ""}]\n[{"text": ""}]', r":1: broken JSON"),
    (
        "a.jsonl",
        line(tokens=["a"], entities=[{"start": 0, "end": 2, "label": "X"}]),
        r":1: entity \(0, 2\) ends after",
    ),
    ("a.jsonl", line(tokens=["a"], entities=[{"start": 0, "end": 0, "label": "X"}]), r":1: .*exclusive"),
    ("a.jsonl", line(tokens="a b"), r":1: tokens must be a list"),
    ("a.jsonl", line(tokens=["a", "b"], heads=[1, 0]), r":1: the heads form a cycle"),
    ("a.jsonl", line(tokens=["a", "b"], heads=[2, 0]), r":1: word 0 has head 2, outside"),
    ("a.jsonl", line(tokens=["a"], tree="(S (X b))"), r":1: leaf 0 of the tree is 'b'"),
    ("a.jsonl", line(tokens=TOKENS, entities=objects(BY_TOKEN, "start", "end", "type")), r":1: .*--from"),
    ("a.jsonl", line(tokens=TOKENS, ner=BY_TOKEN), r":1: .*ner: \[\[number, string\]\].*Rewrite it"),
    ("a.jsonl", line(tokens=TOKENS, ner_tags=[1, 2, 2, 0]), r":1: .*holds numbers.*features"),
    ("a.jsonl", line(sentences=[["a"], ["b"]], ner=[[], [[0, 0, "X"]]]), r":1: .*outside its sentence"),
    ("a.json", json.dumps([{"sentence": ["a"], "ner": [{"index": [0]}]}]), r":1 \(record 1\): .*no 'type'"),
    ("a.ann", BRAT.replace("8 13", "7 12"), r":2: the entity's text is 'Kenya', but .* ' Keny'"),
    ("a.conll", "a\tO\tO\nb\tO\tO\nc\tO\tB_X\n", r":3: 'B_X' is not a tag"),
    ("a.conll", "a\tO\tO\nb\tO\nc\tO\tO\n", r":2: this line has 2 columns"),
    ("a.conllu", conllu("_", "Entity=(1-X", "_", "_"), r":2: the mention '1' does not close"),
    ("a.xml", bioc("", bioc_annotation("LOC", "Kenya", (7, 5))), r":5: the entity's text"),
    ("a.xml", SAMPLES["bioc.xml"].replace("</passage>", ""), r":7: broken XML"),
    ("a.txt", SAMPLES["pubtator.txt"].replace("\t8\t", "\t9\t"), r":4: the entity's text"),
    ("a.spacy", "nonsense", r": this is not a whole DocBin"),
    ("a.dat", "Some words.", r": cannot tell .*--from"),
]


@pytest.mark.parametrize(("name", "content", "message"), BROKEN, ids=[case[2] for case in BROKEN])
def test_bad_input_gives_file_line_and_cause(tmp_path, name, content, message):
    with pytest.raises(GraphnerError, match=re.escape(name) + message):
        graphner.read(saved(tmp_path, name, content))


def test_text_that_is_not_utf8(tmp_path):
    (tmp_path / "a.txt").write_bytes("fine\nnaïve".encode("latin-1"))
    with pytest.raises(GraphnerError, match=r"a\.txt:2: .*UTF-8"):
        graphner.read(tmp_path / "a.txt")


def test_brat_text_saved_again_with_crlf_names_the_cause(tmp_path):
    path = saved(tmp_path, "a.ann", "T1\tLOC 3 8\tKenya\n")
    saved(tmp_path, "a.txt", "In\r\nKenya")
    with pytest.raises(GraphnerError, match="CRLF"):
        graphner.read(path)


def test_a_bioc_passage_goes_where_its_annotations_show_it_to_be(tmp_path):
    content = bioc(bioc_annotation("LOC", "Kenya", (9, 5)), offset=6)
    assert mentions(graphner.read(saved(tmp_path, "a.xml", content))) == EXPECTED[1:]


def test_offsets_with_a_point_and_labels_with_spaces(tmp_path):
    path = saved(
        tmp_path, "a.jsonl", line(tokens=TOKENS, entities=[{"start": 2.0, "end": 3.0, "label": "LOC "}])
    )
    assert mentions(graphner.read(path)) == EXPECTED[1:]


def test_from_settles_an_ambiguous_layout(tmp_path):
    path = saved(tmp_path, "a.jsonl", line(tokens=TOKENS, entities=objects(BY_TOKEN, "start", "end", "type")))
    assert mentions(graphner.read(path, format="spert")) == EXPECTED


def test_a_hash_is_a_comment_or_a_token(tmp_path):
    (record,) = graphner.read(
        saved(tmp_path, "a.conll", "# a comment\n#\tO\n#tag\tB-X\nNew York\tI-X\n\u3000\tO\n")
    )
    assert (record.tokens, triples(record.entities)) == (["#", "#tag", "New York", "\u3000"], [(1, 3, "X")])


def test_adjacent_entities_in_each_scheme():
    for tags in ("I-X I-X B-X", "B-X I-X B-X", "B-X E-X S-X", "B-X L-X U-X"):
        assert list(decode_tags(tags.split())) == [(0, 2, "X"), (2, 3, "X")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ann", "T1\tX 0 4;8 13\tBank Kenya\n"),
        ("a.json", json.dumps([{"sentence": TOKENS, "ner": [{"index": [0, 2], "type": "X"}]}])),
        ("a.xml", bioc(bioc_annotation("X", "Bank Kenya", (0, 4), (8, 5)))),
        ("a.conllu", conllu("Entity=(e1[1/2]-X)", "_", "Entity=(e1[2/2]-X)", "_")),
    ],
)
def test_discontinuous_entities_are_kept_or_counted(tmp_path, capsys, name, content):
    records = graphner.read(saved(tmp_path, name, content))
    assert mentions(records) == [("Bank Kenya", "X")]
    for format in WRITERS:
        graphner.write(records, tmp_path / format, format=format)
        held = format in ("native", "brat", "csv", "parquet")
        assert ("1 discontinuous entities were left out" in capsys.readouterr().err) != held
        assert mentions(graphner.read(tmp_path / format, format=format)) == mentions(records) * held


def test_a_folder_is_read_in_order_with_its_pairs_and_counts_what_it_leaves_out(tmp_path, capsys):
    for name in ("gum.conllu", "brat.ann"):
        saved(tmp_path, name, SAMPLES[name])
    for name in ("annotation.conf", "README.md", ".DS_Store"):
        saved(tmp_path, name, "x")
    saved(tmp_path, "gum.ptb", "(S (NP (X Bank) (X of) (X Kenya))\n(X rose))")
    first, second = graphner.read(tmp_path)
    assert (first.doc_id, second.heads, second.phrases.labels) == ("brat", [3, 2, 0, -1], ["S", "NP"])
    assert "1 relations were left out" in capsys.readouterr().err


def test_numbers_in_file_names_sort_by_value(tmp_path):
    for name in ("doc10.txt", "doc2.txt"):
        saved(tmp_path, name, "x")
    assert [record.doc_id for record in graphner.read(tmp_path)] == ["doc2", "doc10"]


def test_plain_text_whole_or_by_line(tmp_path):
    path = saved(tmp_path, "a.txt", "[1] One.\r\n\r\nTwo O\n")
    assert [record.text for record in graphner.read(path)] == ["[1] One.\r\n\r\nTwo O\n"]
    assert [record.text for record in graphner.read(path, lines=True)] == ["[1] One.", "", "Two O"]


@pytest.mark.parametrize(
    "prose",
    [
        "It binds B-cells.",
        "Blood type O",
        "We saw B-cells\nSend an E-mail\n",
        "(A) (B) c",
        "Vitamin B-6\nPlatelet P-selectin\nLarge B-cells\n",
    ],
)
def test_prose_is_not_taken_for_another_format(tmp_path, prose):
    assert graphner.read(saved(tmp_path, "a.txt", prose)) == [Text(prose, doc_id="a")]


def test_the_native_format_keeps_unknown_fields(tmp_path):
    fields = {
        "doc_id": 3,
        "tokens": ["\ud800"],
        "entities": [{"start": 0, "end": 1, "label": "X", "id": 9}],
        "y": [1],
    }
    graphner.write(graphner.read(saved(tmp_path, "a.jsonl", line(**fields))), tmp_path / "b.jsonl")
    assert json.loads((tmp_path / "b.jsonl").read_text()) == fields


WORDS = ["a", "#", "O", "B-X", "=SUM(A1)", "'", '"', "北京", "é", "1", "a,b;c", "😀", "|"]
LABELS = st.sampled_from(["X", "cell_type", "=cmd", "NP"])


@st.composite
def records(draw, kind):
    pieces = draw(st.lists(st.sampled_from(WORDS), min_size=1, max_size=6))
    gaps = [draw(st.sampled_from(["", " ", "  ", "\r\n", ". ", "\n\n", "\t"])) for _ in pieces]
    record = (
        Sentence(pieces) if kind is Sentence else Text("".join(map("".join, zip(pieces, gaps, strict=True))))
    )
    ends = st.integers(0, len(record.content))
    spans = {tuple(sorted(span)) for span in draw(st.lists(st.tuples(ends, ends), max_size=5))}
    entities = [record.entity(*span, draw(LABELS)) for span in spans if record.surface(*span).strip()]
    return record.with_entities(entities)


def without_breaks_at_edges(record):
    entities = []
    for entity in record.entities:
        surface = record.surface(*entity.span)
        start = entity.span[0] + len(surface) - len(surface.lstrip("\r\n"))
        end = entity.span[1] - len(surface) + len(surface.rstrip("\r\n"))
        entities.append(record.entity(start, end, entity.label))
    return record.with_entities(entities)


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize("kind", [Sentence, Text])
@given(data=st.data())
def test_each_writer_reads_back_equal(tmp_path_factory, format, kind, data):
    drawn = data.draw(st.lists(records(kind), min_size=1, max_size=3))
    written = [replace(record, doc_id=f"d{index}") for index, record in enumerate(drawn)]
    extension = {"brat": "", "docbin": ".spacy", "csv": ".csv", "conll": ".conll", "parquet": ".parquet"}.get(
        format, ".json"
    )
    path = tmp_path_factory.mktemp("round") / f"out{extension}"
    graphner.write(written, path, format=format)
    if format == "brat":  # which has no place for a line break at an entity's edge
        written = [without_breaks_at_edges(record) for record in written]
    back = graphner.read(path)
    if isinstance(back[0], kind):
        assert [(r.doc_id, r.content, triples(r.entities)) for r in back] == [
            (r.doc_id, r.content, triples(r.entities)) for r in written
        ]
    squeezed = [
        sorted(("".join(mention.split()), label) for mention, label in mentions(each))
        for each in (back, written)
    ]
    assert squeezed[0] == squeezed[1]


def test_formulas_stay_text_in_csv(tmp_path):
    graphner.write([text("=SUM(A1) ok", ("=SUM(A1)", "@label"), doc_id="-1+1")], tmp_path / "a.csv")
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert [row[name] for name in ("entity", "label", "doc_id", "text")] == [
        "'=SUM(A1)",
        "'@label",
        "'-1+1",
        "'=SUM(A1) ok",
    ]


def test_brat_names_stay_inside_the_folder_and_apart(tmp_path):
    graphner.write(
        [Text("x", doc_id=name) for name in ("../up", "a", "A", None)], tmp_path / "out", format="brat"
    )
    assert len(graphner.read(tmp_path / "out")) == 4
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    with pytest.raises(GraphnerError, match="exists"):
        graphner.write([], tmp_path / "out", format="brat")


@pytest.mark.parametrize("format", WRITERS)
def test_output_appears_whole_or_not_at_all(tmp_path, format):
    def failing():
        yield sentence("a")
        raise GraphnerError("broken record")

    with pytest.raises(GraphnerError, match="broken record"):
        graphner.write(failing(), tmp_path / "out", format=format)
    assert not list(tmp_path.iterdir())


def test_what_conll_cannot_hold_is_refused_or_counted(tmp_path, capsys):
    scored = Entity(start=0, end=1, label="X", score=0.5)
    graphner.write([Sentence(["a"], entities=[scored], pos=["X"]), Sentence([])], tmp_path / "a.conll")
    assert re.findall(r"1 (\w+)", capsys.readouterr().err) == ["scores", "parses", "empty"]
    with pytest.raises(GraphnerError, match="cannot hold"):
        graphner.write([Sentence(["a\tb"])], tmp_path / "a.conll")


def test_input_past_a_limit_is_refused(tmp_path, monkeypatch):
    with (tmp_path / "huge.conll").open("wb") as stream:
        stream.write(b"a O\n" * 100)
        stream.truncate(limits.BYTES_AT_ONCE + 1)
    with pytest.raises(GraphnerError, match=r"huge\.conll: more than the limit"):
        graphner.read(tmp_path / "huge.conll")
    with pytest.raises(GraphnerError, match="100,000 tokens"):
        Sentence(["a"] * 100_001)
    monkeypatch.setattr(limits, "TEXT_CHARACTERS", 5)
    with pytest.raises(GraphnerError, match=r"a\.txt: more than the limit of 5 characters"):
        graphner.read(saved(tmp_path, "a.txt", "123456"))
