"""The chat completions protocol that OpenAI defined and that others serve too."""

import re
from typing import Any

import msgspec

from stanchion.actions.http.messages import Response
from stanchion.errors import Failure

# Only OpenAI has a code for this; other servers say it in words.
_TOKEN_LIMIT = re.compile(
    r"context[_ ](length|window|size)|prompt is too long|too many tokens|max_tokens is too large",
    re.IGNORECASE,
)


class Invocation(msgspec.Struct):
    name: str
    arguments: str | dict[str, Any] | None = None


class ToolCall(msgspec.Struct):
    id: str
    function: Invocation


class Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[ToolCall] | None = None


class Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Completion(msgspec.Struct):
    message: Message
    #: The message as it came. It goes back whole, since some servers put their own state in it.
    original: dict[str, Any]
    usage: Usage


class _Choice(msgspec.Struct):
    message: dict[str, Any]
    finish_reason: str | None = None


class _Reply(msgspec.Struct):
    choices: list[_Choice]
    usage: Usage | None = None


def read_completion(response: Response) -> Completion:
    if response.status >= 300:
        raise _failure(response)
    try:
        reply = msgspec.json.decode(response.body, type=_Reply)
        choice = reply.choices[0]
        message = msgspec.convert(choice.message, Message)
    except (ValueError, IndexError) as error:
        problem = f"{response.label} did not answer with a chat completion: {error}"
        raise Failure("INVALID_RESPONSE", problem, response.failure().payload) from None
    if choice.finish_reason == "length":
        raise Failure(
            "AI_TOKEN_LIMIT", "The answer was cut off at the token limit", {"text": message.content}
        )
    if message.refusal or choice.finish_reason == "content_filter":
        reason = message.refusal or "a content filter stopped the answer"
        raise Failure("AI_REFUSED", f"The model did not answer: {reason}", retryable=False)
    if message.content is None and not message.tool_calls:
        raise Failure("INVALID_RESPONSE", f"{response.label} gave no answer", response.failure().payload)
    return Completion(message, choice.message, reply.usage or Usage())


def _failure(response: Response) -> Failure:
    failure, said = response.failure(), response.text()
    if response.status in (400, 413, 422) and _TOKEN_LIMIT.search(said):
        return Failure("AI_TOKEN_LIMIT", failure.message, failure.payload)
    if response.status == 429 and "insufficient_quota" in said:  # Not a rate limit: the credit is spent.
        return Failure("AI_QUOTA_EXCEEDED", failure.message, failure.payload, retryable=False)
    if response.status >= 500:
        failure.retryable = True
    return failure
