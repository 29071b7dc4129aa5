"""Offsets are read in the tool's own unit, and wrong ones are never taken in silence."""

import pytest
import regex
from helpers import text
from hypothesis import given
from hypothesis import strategies as st

import graphner
from graphner import GraphnerError
from graphner.corpus import offsets

COUNTS = {
    offsets.UTF16: lambda start: len(start.encode("utf-16-le")) // 2,
    offsets.BYTES: lambda start: len(start.encode()),
    offsets.GRAPHEMES: lambda start: len(regex.findall(r"\X", start)),
    offsets.CRLF_AS_ONE: lambda start: len(start.replace("\r\n", "\n")),
    offsets.UTF16_CRLF_AS_ONE: lambda start: len(start.replace("\r\n", "\n").encode("utf-16-le")) // 2,
    offsets.WITH_MARK: lambda start: len(start) + 1,
}
FAMILY = "👩\u200d👩\u200d👧"


@pytest.mark.parametrize("unit", COUNTS, ids=lambda unit: unit.name)
@given(st.lists(st.sampled_from(["a", " ", "é", "e\u0301", "😀", FAMILY, "\r\n", "\n"]), max_size=8))
def test_each_unit_maps_back_to_characters(unit, pieces):
    convert = offsets.to_characters("".join(pieces), unit)
    for count in range(len(pieces) + 1):
        start = "".join(pieces[:count])
        assert convert(COUNTS[unit](start)) == len(start)


def counted(unit, before):
    """A text, and the offsets of its two names in this unit."""
    count = COUNTS.get(unit, len)
    content = f"{before} Dana Roth visited Bergen today."
    starts = [count(content[: content.index(name)]) for name in ("Dana", "Bergen")]
    return content, [[starts[0], starts[0] + 9, "P"], [starts[1], starts[1] + 6, "L"]]


@pytest.mark.parametrize(
    ("unit", "before"),
    [
        (offsets.UTF16, "😀"),
        (offsets.CHARACTERS, "😀😀"),
        (offsets.GRAPHEMES, FAMILY),
        (offsets.CRLF_AS_ONE, "Hello,\r\n\r\nand"),
        (offsets.UTF16_CRLF_AS_ONE, "😀\r\n\r\nand"),
    ],
)
def test_doccano_in_each_of_its_units(save, found, unit, before):
    content, spans = counted(unit, before)
    assert found(save("a.jsonl", {"text": content, "label": spans})) == [["Dana Roth/P", "Bergen/L"]]


def test_with_no_spaces_to_go_by_doccano_counts_utf16_and_a_program_characters(save, found):
    assert found(save("a.jsonl", {"text": "😀我在北京住", "label": [[4, 6, "L"]]})) == [["北京/L"]]
    assert found(save("a.jsonl", {"text": "😀我在北京住", "entities": [[3, 5, "L"]]})) == [["北京/L"]]


def test_another_unit_is_refused_by_name_but_a_native_file_opens(save, capsys):
    content, spans = counted(offsets.CRLF_AS_ONE, "Hello,\r\n\r\nand")
    listed = [{"start": start, "end": end, "label": label} for start, end, label in spans]
    with pytest.raises(GraphnerError, match=r"a\.jsonl:1: .*CRLF"):
        graphner.read(save("a.jsonl", {"text": content, "spans": listed}))
    listed = [{"start_char": start, "end_char": end, "label": label} for start, end, label in spans]
    assert len(graphner.read(save("a.jsonl", {"text": content, "entities": listed}))[0].entities) == 2
    assert "CRLF" in capsys.readouterr().err


def test_a_file_whose_entities_mostly_cut_words_is_refused_unless_its_format_is_named(save, found, capsys):
    path = save("a.jsonl", *[{"text": "Bergen is wet", "label": [[0, 5, "L"]]}] * 3)
    with pytest.raises(GraphnerError, match=r"3 of 3 entities .* inclusive"):
        graphner.read(path)
    assert found(path, format="doccano") == [["Berge/L"]] * 3
    assert "inside a word" in capsys.readouterr().err


def test_a_korean_particle_is_no_cut_word(save, found, capsys):
    assert found(save("a.jsonl", *[{"text": "부산에 갔다", "label": [[0, 2, "L"]]}] * 3)) == [["부산/L"]] * 3
    assert capsys.readouterr().err == ""


def test_old_label_studio_counts_utf16(save, found):
    span = {"start": 3, "end": 7, "text": "Dana", "labels": ["P"]}
    assert found(save("a.jsonl", {"text": "😀 Dana ran", "label": [span]})) == [["Dana/P"]]


@pytest.mark.parametrize(
    ("content", "line", "parts"),
    [
        ("\ufeffDana ran", "1 5\tDana", ((0, 4),)),
        ("\ufeffDana ran", "0 4\tDana", ((0, 4),)),
        ("gave it up", "8 10;0 4\tup gave", ((0, 4), (8, 10))),
        ("New\r\n  York", "0 3;7 11\tNew York", ((0, 11),)),
        ("New York", "0 3;4 8\tNew York", ((0, 3), (4, 8))),
    ],
)
def test_brat_as_brat_stores_it(save, content, line, parts):
    save("a.txt", content)
    (record,) = graphner.read(save("a.ann", f"T1\tX {line}\n"))
    assert [entity.parts for entity in record.entities] == [parts]


def test_brat_is_written_as_brat_reads_it(tmp_path):
    record = text("in New\nYork\xa0City", ("New\nYork\xa0City", "L"), doc_id="nul.1")
    graphner.write([record], tmp_path / "out", format="brat")
    assert (tmp_path / "out/_nul.1.ann").read_text("utf-8") == "T1\tL 3 6;7 16\tNew York\xa0City\n"
    assert graphner.read(tmp_path / "out")[0].entities == record.entities


@pytest.mark.parametrize(("second", "first_part"), [(7, 10), (5, 7)], ids=["bytes", "characters"])
def test_bioc_in_bytes_or_characters(save, found, second, first_part):
    places = f'<location offset="{first_part}" length="4"/><location offset="{first_part + 8}" length="4"/>'
    content = (
        "<collection><document><passage><offset>0</offset><text>é è.</text></passage>"
        f"<passage><offset>{second}</offset><text>ö left or side</text>"
        f'<annotation><infon key="type">X</infon>{places}<text>left ... side</text></annotation>'
        "</passage></document></collection>"
    )
    path = save("a.xml", content)
    assert found(path) == [["left side/X"]]
    assert graphner.read(path, entities=False)[0].text == "é è. ö left or side"


def test_pubtator_may_quote_spaces_for_quotation_marks(save, found):
    assert found(save("a.txt", '4|t|The "red" eye\n4\t4\t13\t red  eye\tX\n')) == [['"red" eye/X']]


@pytest.mark.parametrize(
    ("text", "quoted", "cause"),
    [
        ("Zoë Holt left", "Zoe\u0308 Holt", None),
        ("Zoe\u0308 Holt left", "Zoë Holt", "NFD"),
        ("", "Zoë", "empty"),
    ],
)
def test_a_quote_may_spell_its_accents_apart_and_other_misfits_name_their_cause(
    tmp_path, text, quoted, cause
):
    (tmp_path / "a.txt").write_text(text, "utf-8")
    (tmp_path / "a.ann").write_text(f"T1\tPER 0 8\t{quoted}\n", "utf-8")
    if cause:
        with pytest.raises(GraphnerError, match=cause):
            graphner.read(tmp_path)
    else:
        assert graphner.read(tmp_path)[0].entities[0].span == (0, 8)
