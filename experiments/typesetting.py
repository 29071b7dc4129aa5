"""Typesets the same texts in several ways, and scores a model on each, with its normal form and without.

    python experiments/typesetting.py NAME MODEL GOLD

GOLD has plain texts with character offsets. The result is results/typesetting/NAME.json.
"""

import argparse
import html
import json
import random
import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from results import RESULTS
from tables import markdown

import graphner
from graphner import Text
from graphner.text.normalizer import Normalizer

COLUMNS = 60
SHARE_OF_WORDS = 0.2
_TEXTS_TIMED = 300
PLAIN = "Plain"

_WORD = re.compile(r"[A-Za-z0-9]+(?:-[A-Za-z0-9]+)*")
_FEWEST_LETTERS_BEFORE, _FEWEST_LETTERS_AFTER = 2, 3


class Proof:
    """A text that is being typeset: what each character has become, and what was put before and after it."""

    def __init__(self, record: Text, seed: int) -> None:
        self.record, self.text = record, record.text
        self.characters = list(record.text)
        self.before, self.after = [""] * len(record.text), [""] * len(record.text)
        self.random = random.Random(seed)

    def substitute(self, pattern: str, replacement: Callable[[str], str]) -> None:
        for match in re.finditer(pattern, self.text):
            self.characters[match.start()] = replacement(match[0])

    def surround(self, start: int, end: int, opener: str, closer: str) -> None:
        self.before[start] += opener
        self.after[end - 1] = closer + self.after[end - 1]

    def surround_words(self, *pairs: tuple[str, str]) -> None:
        for word in _WORD.finditer(self.text):
            if self.random.random() < SHARE_OF_WORDS:
                self.surround(*word.span(), *self.random.choice(pairs))

    def surround_entities(self, opener: str, closer: str) -> None:
        for start, end in {entity.span for entity in self.record.entities}:
            self.surround(start, end, opener, closer)

    def break_lines(self, line_end: str, *, hyphenate: bool) -> None:
        """Each line is filled up to the last place where it may break."""
        start = 0
        while start + COLUMNS < len(self.text):
            places = range(start + COLUMNS, start, -1)
            place = next((each for each in places if self._may_break(each, hyphenate)), start + COLUMNS)
            if self.text[place] == " ":
                self.characters[place] = line_end
            elif self.text[place - 1] == "-":
                self.before[place] += line_end
            elif self._may_break(place, hyphenate):
                self.before[place] += f"-{line_end}"
            start = place

    def _may_break(self, place: int, hyphenate: bool) -> bool:
        """It knows no syllables, so it breaks more words than a typesetter would."""
        if self.text[place] == " ":
            return True
        letters = self.text[place - _FEWEST_LETTERS_BEFORE : place + _FEWEST_LETTERS_AFTER]
        after_a_hyphen = self.text[place - 1] == "-" and self.text[place - 2].isalnum()
        return hyphenate and (after_a_hyphen or (letters.isalpha() and letters[1:].islower()))

    def finished(self) -> Text:
        """The gold entities move with their characters, and take in nothing that was put at their edges."""
        text, starts, ends = "", [], []
        for before, character, after in zip(self.before, self.characters, self.after, strict=True):
            starts.append(len(text) + len(before))
            ends.append(starts[-1] + len(character))
            text += before + character + after
        entities = [
            replace(entity, start_char=starts[entity.span[0]], end_char=ends[entity.span[1] - 1], text=None)
            for entity in self.record.entities
        ]
        return Text(text, entities=entities)


def html_words(proof: Proof) -> None:
    proof.substitute("[<>&]", html.escape)
    proof.surround_words(("<b>", "</b>"), ("<i>", "</i>"), ('<a href="/wiki/a_page">', "</a>"))
    proof.surround(0, len(proof.text), "", "</p>")
    proof.before[0] = "<p>" + proof.before[0]


def curly_quotes(proof: Proof) -> None:
    proof.substitute("['\"]", {"'": "’", '"': "”"}.__getitem__)
    proof.substitute(r"(?<![^\s(])['\"]", {"'": "‘", '"': "“"}.__getitem__)


WAYS: dict[str, Callable[[Proof], None]] = {
    PLAIN: lambda proof: None,
    "Unicode hyphens": lambda proof: proof.substitute("-", lambda _: proof.random.choice("\u2010\u2011")),
    "En dashes and minus signs": lambda proof: proof.substitute("-", lambda _: proof.random.choice("–−")),
    "HTML round words": html_words,
    "HTML round entities": lambda proof: proof.surround_entities("<em>", "</em>"),
    "Markdown round words": lambda proof: proof.surround_words(("**", "**"), ("*", "*"), ("_", "_")),
    "Markdown round entities": lambda proof: proof.surround_entities("**", "**"),
    "Hyphenated lines": lambda proof: proof.break_lines("\n", hyphenate=True),
    "A blank line after each line": lambda proof: proof.break_lines("\n\n", hyphenate=False),
    "Curly quotes": curly_quotes,
    "Capitals": lambda proof: proof.substitute("[a-z]", str.upper),
    "Straight quotes round words": lambda proof: proof.surround_words(('"', '"')),
    "Curly quotes round words": lambda proof: proof.surround_words(("“", "”")),
}


def typeset(records: list[Text], way: str) -> list[Text]:
    proofs = [Proof(record, seed) for seed, record in enumerate(records)]
    for proof in proofs:
        WAYS[way](proof)
    return [proof.finished() for proof in proofs]


def without_normal_form(ner: graphner.Recognizer) -> graphner.Recognizer:
    schema = ner.manifest.schema
    segmenter = replace(schema.segmenter, rules=replace(schema.segmenter.rules, normalizer=Normalizer()))
    return graphner.Recognizer(replace(ner.manifest, schema=replace(schema, segmenter=segmenter)), ner.scorer)


def measure(model: Path, gold: Path, *, only_normalized: bool) -> dict[str, object]:
    import machine  # it imports torch, which the report has no use for

    ner, records = graphner.load(model, device="cpu", precision="fp32"), graphner.read(gold)
    readers = {"with": ner, "without": without_normal_form(ner)}
    if only_normalized:
        del readers["without"]
    f1 = {
        way: {name: round(each.evaluate(typeset(records, way))["f1"], 4) for name, each in readers.items()}
        for way in WAYS
    }
    return {
        "commit": machine.commit(),
        "entities": sum(len(each.entities) for each in records),
        "f1": f1,
        "share_of_time": {way: share_of_time(ner, typeset(records, way)) for way in WAYS},
    }


def share_of_time(ner: graphner.Recognizer, records: list[Text]) -> float:
    """What normalising takes of the CPU time of `pipe`."""
    texts = [record.text for record in records[:_TEXTS_TIMED]]
    start = time.process_time()
    list(map(ner.manifest.schema.segmenter.rules.normalizer, texts))
    middle = time.process_time()
    list(ner.pipe(texts))
    return round((middle - start) / (time.process_time() - middle), 4)


def cost_table(root: Path, *names: str) -> str:
    results = [json.loads((root / "typesetting" / f"{name}.json").read_bytes()) for name in names]
    rows = [[way, *(f"{each['share_of_time'][way]:.1%}" for each in results)] for way in WAYS]
    return markdown(["Typeset with", *(f"`{name}`" for name in names)], rows)


def table(root: Path, *names: str) -> str:
    results = [json.loads((root / "typesetting" / f"{name}.json").read_bytes())["f1"] for name in names]

    def cell(f1: dict[str, dict[str, float]], way: str, reader: str) -> str:
        if reader not in f1[way]:
            return ""
        change = "" if way == PLAIN else f" ({100 * (f1[way][reader] - f1[PLAIN][reader]):+.2f})"
        return f"{100 * f1[way][reader]:.2f}{change}"

    headers = [header for name in names for header in (f"`{name}`", f"`{name}`, not normalised")]
    rows = [
        [way, *(cell(f1, way, reader) for f1 in results for reader in ("with", "without"))] for way in WAYS
    ]
    return markdown(["Typeset with", *headers], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name")
    parser.add_argument("model", type=Path)
    parser.add_argument("gold", type=Path)
    parser.add_argument("--only-normalized", action="store_true", help="takes half the time")
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    file = options.results / "typesetting" / f"{options.name}.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    result = measure(options.model, options.gold, only_normalized=options.only_normalized)
    file.write_text(json.dumps(result, indent=1) + "\n")
    print(table(options.results, options.name))
