"""The model card: the README.md of a model folder, which the Hugging Face Hub also shows."""

import re
from pathlib import Path

from graphner.manifest.contents import Manifest

_MARK = (
    "<!-- graphner rewrites this card whenever it saves the model. Delete this line to keep your edits. -->"
)
# All that an exported model imports. tokenizers 1.0 has another interface.
EXPORT_REQUIREMENTS = 'numpy "onnxruntime>=1.23" regex rich "tokenizers>=0.22,<1" "typer>=0.19"'

_CARD = """\
---
library_name: graphner
pipeline_tag: token-classification
tags: [named-entity-recognition, nested-ner]
---
{mark}

# A graphner model

It finds named entities of up to {max_width} tokens{discontinuous}.

| | |
|---|---|
| Labels | {labels} |
| Overlap | {overlap} |
| Model | {model} |
| Encoder | {encoder} |
| Dev scores | {scores} |

## Use

{needs}

```python
import graphner

ner = graphner.load("FOLDER")  # this folder, or its name on the Hub
for entity in ner.predict("Your text."):
    print(entity.text, entity.label, entity.start_char, entity.end_char, entity.score)
```
"""
_NEEDS_TRAINED = "Install graphner with `pip install .` in a clone of it."
_NEEDS_EXPORTED = f"""\
This is an exported model, which needs no PyTorch. In a clone of graphner, run:

```sh
pip install --no-deps .
pip install {EXPORT_REQUIREMENTS}
```"""


def is_model_card(content: bytes) -> bool:
    return _MARK.encode() in content


def model_card(manifest: Manifest) -> str:
    config = manifest.config
    encoder = _as_text(_public_name(config.encoder or "not recorded"))
    if config.encoder_layers == 0:
        encoder += ", its embedding table alone"
    model = _as_text(config.model)
    if manifest.export:
        model += f", exported to ONNX in {manifest.export}"
    return _CARD.format(
        mark=_MARK,
        max_width=manifest.schema.max_width,
        discontinuous=", including discontinuous ones" if manifest.schema.max_envelope else "",
        labels=", ".join(map(_as_text, manifest.schema.labels)),
        overlap=manifest.decision.overlap,
        model=model,
        encoder=encoder,
        scores=_scores(manifest),
        needs=_NEEDS_EXPORTED if manifest.export else _NEEDS_TRAINED,
    )


def _scores(manifest: Manifest) -> str:
    scores = manifest.dev_scores
    if not scores:
        return "None were recorded"
    precision, recall, f1 = (f"{100 * scores[name]:.1f}" for name in ("precision", "recall", "f1"))
    return (
        f"F1 {f1}, precision {precision} and recall {recall}, on {scores['support']:,} entities, in training"
    )


def _public_name(encoder: str) -> str:
    """A name on the Hub as it is, and only the last part of a local path."""
    is_hub_name = re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", encoder) and not Path(encoder).exists()
    return encoder if is_hub_name else re.split(r"[/\\]", encoder.rstrip("/\\"))[-1]


def _as_text(text: str) -> str:
    """Users' words, with whatever Markdown or HTML would act on escaped."""
    return re.sub(r"[\\`*<>\[\]|&~$:@]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
