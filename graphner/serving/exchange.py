"""The steps that routes share: read a body, wait for the model, write an answer. No error quotes a body."""

import asyncio
import json
from collections.abc import Sequence
from typing import Any

from fastapi import HTTPException, Request, Response

from graphner.data.records import Entity
from graphner.errors import GraphnerError
from graphner.serving import limits
from graphner.serving.access import log_without_text
from graphner.serving.batching import Batcher, ModelFailure, QueueFull

# Watching for a client that has gone costs a task, which a quick answer is spared.
_WATCH_AFTER_SECONDS = 0.1
_CLIENT_GONE = 499


async def json_object(request: Request) -> dict[str, Any]:
    body = await _body(request)
    try:
        content = json.loads(body)
    except json.JSONDecodeError as error:
        raise HTTPException(400, f"The body is not JSON: {error}.") from None
    except UnicodeDecodeError:
        raise HTTPException(400, "The body is not UTF-8.") from None
    except ValueError, RecursionError:
        raise HTTPException(400, "The body's JSON is nested too deeply, or has too long a number.") from None
    if not isinstance(content, dict):
        raise HTTPException(422, 'The body must be a JSON object, such as {"texts": ["One text."]}.')
    return content


async def _body(request: Request) -> bytearray:
    _check_length(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            while True:
                message = await request.receive()
                if message["type"] == "http.disconnect":
                    raise HTTPException(_CLIENT_GONE, "The client has gone.")
                body += message["body"]
                _check_length(len(body))  # a chunked body states no length
                if not message.get("more_body"):
                    return body
    except TimeoutError:
        raise HTTPException(408, f"The body did not arrive within {limits.BODY_SECONDS} seconds.") from None


def _check_length(length: int) -> None:
    if length > limits.BODY_BYTES:
        raise HTTPException(
            413, f"The body is over the limit of {limits.BODY_BYTES:,} bytes. Send less at once."
        )


async def find_entities(request: Request, batcher: Batcher, texts: Sequence[str]) -> list[list[Entity]]:
    if len(texts) > limits.TEXTS:
        raise HTTPException(
            413, f"The request is over the limit of {limits.TEXTS:,} texts. Send less at once."
        )
    try:
        answer = batcher.submit(texts)
    except QueueFull:
        raise HTTPException(503, "The queue is full. Try again shortly.", {"Retry-After": "1"}) from None

    def watch() -> None:
        # After the body, the only message left is that the client has gone.
        gone = asyncio.ensure_future(request.receive())
        gone.add_done_callback(lambda _: answer.cancel())
        answer.add_done_callback(lambda _: gone.cancel())

    timer = asyncio.get_running_loop().call_later(_WATCH_AFTER_SECONDS, watch)
    try:
        return await answer
    except asyncio.CancelledError:
        task = asyncio.current_task()
        if task is not None and task.cancelling():
            raise
        raise HTTPException(_CLIENT_GONE, "The client has gone.") from None
    except ModelFailure as failure:
        log_without_text(failure.error)
        if isinstance(failure.error, GraphnerError):
            raise HTTPException(
                422, "The model cannot read one of the texts. graphner predict says why."
            ) from None
        raise HTTPException(500, "The model failed on this request.") from None
    finally:
        timer.cancel()


def json_response(content: Any) -> Response:
    """In ASCII, since a text may hold half a surrogate pair, which JSON can escape and UTF-8 cannot."""
    return Response(json.dumps(content), media_type="application/json")
