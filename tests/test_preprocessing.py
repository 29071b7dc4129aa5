"""Each script on a made-up corpus in the original layout."""

import tarfile
from html import escape

import pytest
from helpers import imported, run_script

import graphner
from graphner import GraphnerError

SPLITS = ("train", "dev", "test")


@pytest.fixture
def convert(tmp_path, capsys):
    def convert(dataset, files, *options, source="in"):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode())
        run_script(f"preprocessing/{dataset}.py", tmp_path / source, tmp_path / "out", *options)
        assert capsys.readouterr().out.count("published:") == 3
        return [graphner.read(tmp_path / f"out/{split}.jsonl") for split in SPLITS]

    return convert


def mentions(records):
    return sorted((record.surface(*e.span), e.label) for record in records for e in record.entities)


def test_genia(convert, tmp_path):
    term = '<cons sem="G#DNA_domain"><cons sem="G#protein_molecule">IL-2</cons> gene</cons>'
    article = (
        f"<articleinfo><bibliomisc>M:1</bibliomisc></articleinfo>{f'<sentence>An {term}.</sentence>' * 2}"
    )
    (tmp_path / "GENIAcorpus3.02.xml").write_text(f"<set><article>{article}</article></set>")
    with tarfile.open(tmp_path / "in", "w:gz") as archive:
        archive.add(tmp_path / "GENIAcorpus3.02.xml", "GENIAcorpus3.02.xml")
    for options, content in (((), ["An", "IL-2", "gene", "."]), (("--text",), "An IL-2 gene.")):
        train, dev, _ = convert("genia", {}, *options)
        assert train[0].content == content
        assert mentions(train) == mentions(dev) == [("IL-2", "protein"), ("IL-2 gene", "DNA")]


def test_germeval(convert):
    rows = "#\thttp://example.org\t[2010-01-01]\n1\tUni\tB-ORG\tO\n2\tBonn\tI-ORG\tB-LOC\n\n"
    for split in convert("germeval2014", {f"in/NER-de-{split}.tsv": rows for split in SPLITS}):
        assert mentions(split) == [("Bonn", "LOC"), ("Uni Bonn", "ORG")]


def test_resume(convert):
    rows = "高 B-NAME\n勇 E-NAME\n， O\n\n"
    for split in convert("resume", {f"in/{split}.char.bmes": rows for split in SPLITS}):
        assert mentions(split) == [("高 勇", "NAME")]


def test_craft_from_a_checkout(convert):
    sentences = [["Rod", "and", "cone", "cells"], ["Nonhuman", "."]]
    rows = (
        "".join(f"{n}\t{word}\t_\tX\tX\t_\t{n - 1}\tdep\t_\t_\n" for n, word in enumerate(each, 1))
        for each in sentences
    )
    files = {
        "in/articles/txt/7.txt": "Rod and cone cells\n\nNonhuman.",
        "in/structural-annotation/dependency/conllu/7.conllu": "\n".join(rows) + "\n",
        **{f"in/articles/ids/craft-ids-{split}.txt": "7\n" for split in SPLITS},
    }
    marked = {"CL": [[(0, 3), (13, 18)], [(8, 12), (13, 18)]], "NCBITaxon": [[(23, 28)]], "SO": [[(13, 28)]]}
    for label in imported("preprocessing/craft.py").ONTOLOGIES:
        spans = (
            "".join(f'<span start="{start}" end="{end}"/>' for start, end in each)
            for each in marked.get(label, ())
        )
        body = "".join(f"<annotation>{each}</annotation>" for each in spans)
        files[f"in/concept-annotation/{label}/{label}/knowtator/7.txt.knowtator.xml"] = (
            f"<annotations>{body}</annotations>"
        )
    first, second = convert("craft", files)[0]
    assert [each.parts for each in first.entities] == [((0, 1), (3, 4)), ((2, 4),)]
    assert (second.tokens, mentions([second])) == (["Non", "human", "."], [("human", "NCBITaxon")])


def test_gum_from_a_checkout(convert):
    files = {"in/splits.md": "# Splits\n\n## test2\n\n  * GENTLE_x\n"}
    for split in SPLITS:
        files["in/splits.md"] += f"\n## {split}\n\n  * GUM_news_{split}\n  * GUM_reddit_{split}\n"
        files[f"in/dep/GUM_news_{split}.conllu"] = (
            f"1\t{split}\t_\tNOUN\tNN\t_\t0\troot\t_\tEntity=(1-event)\n\n"
        )
        files[f"in/const/GUM_news_{split}.ptb"] = f"(ROOT (NP (NN {split})))\n"
    splits = convert("gum", files)
    assert list(map(mentions, splits)) == [[(split, "event")] for split in SPLITS]
    assert splits[0][0].tree == "(ROOT (NP (NN train)))"
    assert convert("gum", {}, "--no-parses")[0][0].heads is None


SGML = "<DOC>\n<DOCID> a </DOCID>\n<TEXT>\nAT&amp;T hired the <i>mayor</i> of\nOslo.\n</TEXT>\n</DOC>\n"
# Counted without the tags, and with all five characters of the ampersand.
EXTENTS = [("ORG", 6, 13, "AT&T"), ("PER", 21, 37, "the mayor of\nOslo"), ("GPE", 34, 37, "Oslo")]


def apf(extents, shift=0):
    entities = "".join(
        f'<entity TYPE="{label}"><entity_mention TYPE="NAM">'
        f'<extent><charseq START="{start + shift}" END="{last + shift}">{escape(words)}</charseq></extent>'
        '<head><charseq START="0" END="0">x</charseq></head></entity_mention></entity>'
        for label, start, last, words in extents
    )
    return (
        f'<!DOCTYPE source_file SYSTEM "apf.dtd"><source_file><document>{entities}</document></source_file>'
    )


def ace_files(shift=0):
    files = {"in/Chinese/nw/adj/d.apf.xml": "not read"}
    for name, split in zip(("a.1", "b.2", "c.3"), SPLITS, strict=True):
        files[f"lists/{split}.txt"] = f"\ufeffnw/timex2norm/{name}\r\n\r\n"
        for stage, extents in (("fp1", EXTENTS[:1]), ("timex2norm", EXTENTS)):
            files[f"in/English/nw/{stage}/{name}.sgm"] = SGML.replace(
                "\n", "\r\n" if split == "dev" else "\n"
            )
            files[f"in/English/nw/{stage}/{name}.apf.xml"] = apf(extents, shift)
    return files


@pytest.mark.parametrize("dataset", ["ace2004", "ace2005"])
def test_ace(convert, tmp_path, dataset):
    splits = convert(dataset, ace_files(), "--splits", tmp_path / "lists")
    assert [[record.doc_id for record in split] for split in splits] == [["a.1"], ["b.2"], ["c.3"]]
    for split in [*splits, *convert(dataset, {})]:
        assert mentions(split) == sorted((words, label) for label, _, _, words in EXTENTS)


def test_ace_with_the_ampersand_in_capitals(convert):
    files = {name: content.replace("&amp;", "&AMP;") for name, content in ace_files().items()}
    for split in convert("ace2005", files):
        assert ("AT&T", "ORG") in mentions(split)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (ace_files(shift=2), "9 mentions are not at their offsets"),
        ({"lists/dev.txt": "b.2\na.1\n"}, "dev.txt:2: a.1 is not in the corpus, or is listed twice"),
        ({"in/English/nw/timex2norm/a.1.apf.xml": "<a>\n<b></a>"}, "a.1.apf.xml:2: broken XML"),
        ({"lists/test.txt": ""}, "test.txt lists no documents"),
    ],
    ids=["offsets", "lists", "xml", "empty"],
)
def test_ace_mistakes(convert, tmp_path, changes, message):
    with pytest.raises(SystemExit, match=message):
        convert("ace2005", ace_files() | changes, "--splits", tmp_path / "lists")
    with pytest.raises(GraphnerError, match="no such file"):
        graphner.read(tmp_path / "out")


def test_kbp(convert):
    post = '<post author="ann">\nThe head of R&amp;D in <a href="x">Bern</a> left.\n</post>'
    quoted = [("PER", "ann"), ("PER", 'The head of R&amp;D in <a href="x">Bern'), ("GPE", "Bern")]
    entities = "".join(
        f'<entity type="{label}"><entity_mention offset="{post.index(words)}" length="{len(words)}">'
        f"<mention_text>{escape(words)}</mention_text></entity_mention></entity>"
        for label, words in quoted
    )
    ere = f'<deft_ere><entities>{entities}</entities><fillers><filler type="TIME"/></fillers></deft_ere>'
    files = {f"in/source/{name}": post for name in ("a.xml", "b.mpdf.xml", "c.cmp.txt")}
    for split in convert("kbp2017", files | {f"in/ere/{name}.rich_ere.xml": ere for name in "abc"}):
        assert mentions(split) == [("Bern", "GPE"), ("The head of R&D in Bern", "PER")]
