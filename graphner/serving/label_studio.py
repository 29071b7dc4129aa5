"""Label Studio's protocol for an ML backend: health, setup and predict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any
from xml.etree import ElementTree

from fastapi import APIRouter, HTTPException, Request, Response

from graphner.console import say, say_counts
from graphner.corpus.formats.label_studio import span_result
from graphner.data.records import Entity
from graphner.serving import openapi
from graphner.serving.batching import Batcher
from graphner.serving.exchange import find_entities, json_object, json_response

_AS_LABEL_STUDIO_SENDS_IT = openapi.operation({"type": "object"}, {"type": "object"})


@dataclass(frozen=True)
class Project:
    """What a project's labelling config says about its text.

    field:   where a task's data holds the text
    to_name: the name of the <Text> tag
    choices: for each label of the model that the project has, its <Labels> tag's name and its value there
    """

    field: str
    to_name: str
    choices: dict[str, tuple[str, str]]


def router(batcher: Batcher, labels: list[str], model_version: str) -> APIRouter:
    routes = APIRouter(tags=["Label Studio"])
    noted: set[str] = set()

    @routes.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "UP"}

    @routes.post("/setup", openapi_extra=_AS_LABEL_STUDIO_SENDS_IT)
    async def setup(request: Request) -> Response:
        """Checks that a project's labelling config fits the model."""
        body = await json_object(request)
        try:
            project = _project(body.get("schema"), labels)
        except HTTPException as error:
            say(f"error: Label Studio cannot connect. {error.detail}")  # it shows its user only the status
            raise
        # Label Studio calls this before every prediction.
        lacking = {label for label in labels if label not in project.choices} - noted
        if lacking:
            say(f"note: a Label Studio project lacks, and is not offered: {', '.join(sorted(lacking))}.")
            noted.update(lacking)
        return json_response({"model_version": model_version})

    @routes.post("/predict", openapi_extra=_AS_LABEL_STUDIO_SENDS_IT)
    async def predict(request: Request) -> Response:
        """One prediction for each task."""
        body = await json_object(request)
        project = _project(body.get("label_config"), labels)
        tasks = body.get("tasks")
        if not isinstance(tasks, list):
            raise HTTPException(422, "tasks must be a list.")
        texts = [_text(task, project.field) for task in tasks]
        found = await find_entities(request, batcher, texts)
        fragmented = sum(bool(entity.fragments) for entities in found for entity in entities)
        say_counts("Label Studio", {"discontinuous entities were not suggested": fragmented})
        results = [_prediction(*each, project, model_version) for each in zip(texts, found, strict=True)]
        return json_response({"results": results})

    return routes


def _project(config: object, labels: Sequence[str]) -> Project:
    """The first <Text> tag that can be given any of the model's labels."""
    if not isinstance(config, str):
        raise HTTPException(422, "The request has no labelling config.")
    try:
        root = ElementTree.fromstring(config.strip())
    except ElementTree.ParseError, ValueError:
        raise HTTPException(422, "The labelling config is not XML.") from None
    for text in root.iter("Text"):
        name, value = text.get("name", ""), text.get("value", "")
        if not value.startswith("$") or text.get("valueType") == "url":
            continue
        offered = dict(reversed(list(_spellings(root, name))))  # the first of two alike wins
        in_any_case = {spelling.casefold(): choice for spelling, choice in offered.items()}
        choices = {}
        for label in labels:
            choice = offered.get(label) or in_any_case.get(label.casefold())
            if choice:
                choices[label] = choice
        if choices:
            return Project(value.removeprefix("$"), name, choices)
    raise HTTPException(
        422,
        'The labelling config needs a <Text value="$field"> whose text is in the task, not at a URL, and '
        f"<Labels> for it with some of the model's labels: {', '.join(labels)}.",
    )


def _spellings(root: ElementTree.Element, to_name: str) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each name that a model may have for a <Label>, with its tag's name and the value that results hold."""
    for control in root.iter("Labels"):
        if control.get("toName") != to_name:
            continue
        for label in control.iter("Label"):
            value = label.get("value", "")
            stored = label.get("alias") or value
            for spelling in (value, stored, *label.get("predicted_values", "").split(",")):
                yield spelling.strip(), (control.get("name", ""), stored)


def _text(task: object, field: str) -> str:
    """A task with no text gets no suggestions, and does not fail the others."""
    value = task.get("data") if isinstance(task, dict) else None
    steps = [field] if isinstance(value, dict) and field in value else field.split(".")
    for step in steps:
        value = value.get(step) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def _prediction(text: str, entities: list[Entity], project: Project, model_version: str) -> dict[str, Any]:
    """Label Studio counts code points, as graphner does. Its spans cannot have gaps."""
    results: list[dict[str, Any]] = []
    for number, entity in enumerate(entities):
        if entity.fragments or entity.label not in project.choices:
            continue
        from_name, label = project.choices[entity.label]
        renamed = replace(entity, label=label)
        results.append(span_result(text, renamed, number, from_name=from_name, to_name=project.to_name))
    score = fmean(result["score"] for result in results) if results else None
    return {"model_version": model_version, "score": score, "result": results}
