"""Tokenising, cutting into passages, and training and predicting with character offsets."""

import shutil
import unicodedata
from dataclasses import replace

import pytest
from helpers import deciding, sentence, text, triples, untrained
from hypothesis import assume, given
from hypothesis import strategies as st
from transformers import AutoTokenizer

import graphner
from graphner import Config, Entity, Text
from graphner.text.fitting import fit_rules
from graphner.text.passages import LONGEST_SENTENCE, Segmenter
from graphner.text.tokens import _SIMPLE, TokenRules
from graphner.training.examples import examples_of
from graphner.training.reach import out_of_reach
from graphner.training.schema_fitting import fit_schema

PIECES = [
    "Porto",
    "of",
    "IL-2",
    " ",
    "  ",
    "\r\n",
    "\n\n",
    ". ",
    "👩‍👩‍👧",
    "e\u0301",
    "\u200b",
    "\u00ad",
    "北京",
    "。",
    "\0",
]
messy = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def tokens(rules, content):
    return [content[start:end] for start, end in rules.split(content)]


def rules_of(records):
    return fit_rules(records, min_records=2)


def test_default_tokens():
    assert tokens(TokenRules(), "IL-2, cafe\u0301 👩‍👩‍👧 北京\u200b Sil\u00adbe") == [
        *("IL", "-", "2", ",", "cafe\u0301", "👩‍👩‍👧", "北", "京", "Sil\u00adbe")
    ]


def test_sentence_ends():
    content = 'Dr. Li met J. Doe, e.g. here. "It ran\nfast." so on! Next\n\nline 北京。上海'
    passages = Segmenter().passages(Text(content), max_width=8)
    assert [passage.sentence.tokens[0] for passage in passages] == ["Dr", '"', "Next", "line", "上"]


def test_rules_follow_a_tokenised_corpus():
    corpus = [sentence("St. Kitts did n't see IL-2 -induced rises of 1.5 / day .")] * 2
    assert tokens(rules_of(corpus), "St. Ives didn't see IL-4-induced 2.5/day.") == [
        *("St.", "Ives", "did", "n't", "see", "IL-4", "-induced", "2.5", "/", "day", ".")
    ]
    assert tokens(rules_of([sentence("北 京 1 9")]), "1966年") == list("1966年")
    by_word = rules_of([sentence("北京 大学 在 北京市")] * 2)
    assert tokens(by_word, "他在北京市北京大学") == ["他", "在", "北京市", "北京", "大学"]


@given(messy, st.integers(0, 6), st.integers(0, 4), st.sampled_from([1, 40]))
def test_passages_own_each_token_once(content, pack, margin, repeats):
    record, segmenter = Text(content * repeats), Segmenter(pack=pack, margin=margin)
    everything = list(segmenter.rules.split(record.text))
    owned = [(p.first + index, p.offsets[index]) for p in segmenter.passages(record, 5) for index in p.owned]
    assert owned == list(enumerate(everything))


def test_text_with_no_sentence_ends_is_windowed_so_that_any_entity_fits():
    passages = list(Segmenter().passages(Text("word " * 1000), max_width=32))
    assert max(len(passage.offsets) for passage in passages) == LONGEST_SENTENCE + 64
    assert all(len(p.offsets) - p.owned.stop >= min(32, 1000 - p.first - p.owned.stop) for p in passages)


@given(messy.filter(lambda content: content.strip()), st.data())
def test_every_training_entity_is_reachable(content, data):
    visible = [index for index, character in enumerate(content) if character.isalnum()]
    assume(visible)
    pairs = data.draw(st.lists(st.tuples(*[st.sampled_from(visible)] * 2), min_size=1, max_size=4))
    entities = [Entity(start_char=min(pair), end_char=max(pair) + 1, label="X") for pair in pairs]
    corpus = [Text(content * 8, entities=entities)] * 2
    assert not out_of_reach(corpus, fit_schema(corpus, Config()), "any")


@pytest.fixture(scope="module")
def eager(encoder):
    """Calls every span an entity, unless it crosses a better one."""
    recognizer = untrained(encoder)
    recognizer.model.biaffine.weight.data[-1, :, -1] = 0  # no prior against entities
    return deciding(recognizer, threshold=0.0)


@given(messy)
def test_offsets_always_point_at_the_entitys_text(eager, content):
    found = eager.predict(content)
    assert all(content[e.start_char : e.end_char] == e.text for e in found)
    assert {e.span for e in found} >= set(eager.model.schema.segmenter.rules.split(content))


HARD = [
    text("We used antiCD28 here.", ("CD28", "protein"), ("antiCD28", "antibody")),
    text("The antiviral dose.", ("viral", "agent")),
    text("他在北京大学工作。", ("北京", "place"), ("北京大学", "org")),
    text("At the Bank of\r\nKenya now.", ("Bank of\r\nKenya", "org"), ("Kenya", "place"), ("Kenya", "state")),
    text("so " * 50 + "see Yahoo! News today.", ("Yahoo! News", "org")),
    text("The river bank loan.", ("river bank", "place"), ("bank loan", "org")),
]


def test_hard_boundaries_are_learnt_by_default_and_survive_saving(train_tiny, tmp_path, capsys):
    train_tiny(HARD * 8, tmp_path, HARD, epochs=25)
    assert "Every gold entity is within the model's reach" in capsys.readouterr().err
    found = graphner.load(tmp_path).pipe(record.text for record in HARD)
    assert list(map(triples, found)) == [triples(record.entities) for record in HARD]


def test_characters_that_the_encoder_lacks_are_told_apart(train_tiny, tmp_path):
    corpus = [text("他在北京", ("北京", "place")), text("他叫李明", ("李明", "name"))]
    found = train_tiny(corpus * 10, tmp_path, corpus, epochs=15).pipe(corpus)
    assert list(map(triples, found)) == [[(2, 4, "place")], [(2, 4, "name")]]


def test_a_boundary_inside_a_word_generalises():
    rules = rules_of([HARD[0], text("antiviral", ("viral", "X")), text("antifungal", ("fungal", "X"))])
    assert tokens(rules, "proCD40 antimicrobial") == ["pro", "CD", "40", "anti", "microbial"]


def clitic_corpus(frames, names, nouns):
    """Each frame holds each word. As in real text, most words that take a particle are no names."""
    named = [text(frame.format(name), (name, "place")) for frame in frames for name in names]
    return named * 2 + [text(frame.format(noun)) for frame in frames for noun in nouns] * 12


CLITICS = {
    "Korean": (["{}에 간다", "{}에서 왔다"], ["서울", "부산", "대구"], ["바다", "학교", "산"], "진주"),
    "Arabic": (["سكن ب{}", "زار و{} أمس"], ["مصر", "تونس", "قطر"], ["بيت", "سوق", "حقل"], "عمان"),
}


@pytest.mark.parametrize("language", CLITICS)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_particle_is_a_rule_and_a_name_is_not(language, form):
    frames, names, nouns, unseen = CLITICS[language]
    schema = fit_schema(clitic_corpus(frames, names, nouns), Config())
    rules = schema.segmenter.rules
    assert {*rules.prefixes, *rules.suffixes} == {"Korean": {"에", "에서"}, "Arabic": {"ب", "و"}}[language]
    assert not rules.exceptions
    typed = [unicodedata.normalize(form, each) for each in (unseen, *frames)]
    assert not out_of_reach(clitic_corpus(typed[1:], typed[:1], []), schema, "flat")


def test_thai_letters_are_read_as_the_encoders_words_and_stay_within_reach(encoder, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    tokenizer.add_tokens(["ออก", "##ออกมา", "▁ไป", "มาลี"])
    tokenizer.save_pretrained(shutil.copytree(encoder, tmp_path / "thai"))
    record, config = text("ไปออกมาลี ไป x", ("มาลี", "name")), Config(encoder=str(tmp_path / "thai"))
    (example,) = examples_of(record, fit_schema([record], config))
    assert example.sentence.tokens == [*["ไป"] * 2, *["ออกมา"] * 5, "ลี", *["ไป"] * 2, "x"]
    assert [index for index, glued in enumerate(example.sentence.glued) if not glued] == [0, 2, 7, 8, 10]
    assert example.reached == [((5, 9),)]
    assert not fit_schema([record], replace(config, normalize=False)).segmenter.rules.known_words


def test_the_runs_of_earlier_releases_fit_the_affixes_that_they_began_with():
    rules = fit_rules(clitic_corpus(*CLITICS["Korean"][:3]), min_records=1, affixes="either")
    assert (rules.prefixes, rules.suffixes) == (["대구", "부산", "서울"], [])


@given(
    st.text(" \n\r\x1caAzZ09.,!-_')éα²\xa0…", max_size=40), st.sampled_from(["words", "parts", "characters"])
)
def test_simple_text_is_read_as_any_other_would_be(content, unit):
    """One Korean letter sends a text down the general path."""
    rules = TokenRules(unit, joiners=".-'", abbreviations=["a.", "a.z."], suffixes=["-a"])
    assert rules.tokens(f"가 {content}").part(1) == rules.tokens(f"e {content}").part(1)


def test_each_simple_character_is_read_as_on_the_general_path():
    rules = TokenRules(abbreviations=["a."])
    content = "".join(f"a{each}a a.{each}{each} " for each in _SIMPLE)
    assert rules.tokens(f"가 {content}").part(1) == rules.tokens(f"e {content}").part(1)


def test_discontinuous_entities_are_counted_and_never_merged():
    broken = Entity(start_char=0, end_char=5, label="X", fragments=((0, 1), (4, 5)))
    corpus = [Text("a b c", entities=[broken, Entity(start_char=2, end_char=3, label="X")])]
    schema = fit_schema(corpus, Config())
    assert list(next(examples_of(corpus[0], schema)).gold) == [(1, 2)]
    assert out_of_reach(corpus, schema, "nested") == {
        "in several fragments, which this model does not learn": ["'a c'"]
    }
    assert graphner.score(corpus, [text("a b c", ("a b c", "X"))])["f1"] == 0


def test_a_giant_word_and_an_empty_text_harm_nothing_around_them(ner):
    content = "The dean of the University of Porto opened a new library on Monday."
    alone = [entity.text for entity in ner.predict(content)]
    found = list(ner.pipe([content, "x" * 100_000, "", f"{'x' * 100_000}. {content}"]))
    assert [[entity.text for entity in found[index]][-3:] for index in (0, 2, 3)] == [alone, [], alone]


def test_a_giant_word_takes_few_pieces(ner):
    tokenizer, giant = ner.scorer.tokenizer, "x-" * 500_000 + "z"
    assert tokenizer([giant]) == tokenizer([giant[:100] + giant[-100:]])
    assert len(tokenizer([giant])[0]) == 200


def test_a_model_of_raw_text_is_told_which_tokens_follow_no_space(encoder):
    ner = untrained(encoder, records=[text("a-b c", ("b", "X"))])
    (glued,), (spaced,) = (ner.manifest.schema.segmenter.passages(Text(each), 5) for each in ("a-b", "a - b"))
    assert (glued.sentence.glued, spaced.sentence.glued) == ([False, True, True], [False] * 3)
    shapes = [ner.scorer.graphs(each.sentence)["word"].shape_id for each in (glued, spaced)]
    assert (shapes[0] == shapes[1]).tolist() == [True, False, False]
