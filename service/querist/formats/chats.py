"""A conversation, given as a list of messages, as one text."""

from typing import Any

from querist.formats.records import embedded

NAMES = {"messages", "conversation", "conversations", "chat", "chatmessages", "dialog", "dialogue", "turns"}
_SPEAKER = "role", "from", "speaker", "sender", "author", "user", "name"
_WORDS = "content", "text", "value", "message", "body", "utterance", "parts"
_BARE = {"role", "content", "name", "tool_calls", "tool_call_id"}  # all that a chat API's message has


def chat_text(value: Any, column: str = "") -> str | None:
    """A line for each message, after its speaker. None if the value is no conversation.

    `column` is the plain name of its column. Under one of `NAMES`, messages need no speaker.
    """
    messages = embedded(value)
    if isinstance(messages, dict) and column == "mapping":  # ChatGPT's export
        messages = [
            node["message"] for node in messages.values() if isinstance(node, dict) and node.get("message")
        ]
    if not isinstance(messages, list):
        return None
    if column not in NAMES and not (messages and all(map(_is_message, messages))):
        return None
    said = ((_speaker(each), _words(each).strip()) for each in messages)
    return "\n".join(f"{speaker}: {words}" if speaker else words for speaker, words in said if words)


def is_one_chat(items: Any) -> bool:
    """Whether a JSON list is one conversation, and not a table with a row for each message."""
    return (
        isinstance(items, list)
        and bool(items)
        and all(_is_message(each) and each.keys() <= _BARE for each in items)
        and any(each.get("role") in ("user", "assistant") for each in items)
    )


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and not (
        value.keys().isdisjoint(_SPEAKER) or value.keys().isdisjoint(_WORDS)
    )


def _speaker(value: Any) -> str:
    if not isinstance(value, dict):
        return ""
    found = next(filter(None, map(value.get, _SPEAKER)), "")
    return found if isinstance(found, str) else _speaker(found)


def _words(value: Any) -> str:
    """A message's content may be a list of parts, of which pictures and calls of tools have no words."""
    if isinstance(value, dict):
        return next(filter(None, (_words(value.get(name)) for name in _WORDS)), "")
    if isinstance(value, list):
        return " ".join(filter(None, map(_words, value)))
    return value if isinstance(value, str) else ""
