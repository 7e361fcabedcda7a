"""A case as the editor's fields, and those fields as a case."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

from evalshelf.contracts.calls import structured
from evalshelf.contracts.case_checks import CaseCheck
from evalshelf.contracts.cases import Case
from evalshelf.contracts.errors import Invalid
from evalshelf.rules.common.chats import Chat, message
from evalshelf.rules.common.wording import as_text
from evalshelf.web.form import Form

ROLES = ("user", "assistant", "system")


class Asked(NamedTuple):
    """An input, as the earlier messages of a chat and the rest."""

    earlier: Chat
    last: Any
    is_chat: bool


def asked(case: Case | None) -> Asked:
    """A chat with more to it than roles and texts is edited as JSON, which loses nothing."""
    given = case.input if case else None
    if isinstance(given, list) and given and all(map(_is_plain, given)) and given[-1]["role"] == "user":
        return Asked(given[:-1], given[-1]["content"], is_chat=True)
    return Asked([], given, is_chat=False)


def _is_plain(said: Any) -> bool:
    is_message = isinstance(said, dict) and said.keys() == {"role", "content"}
    return is_message and said["role"] in ROLES and isinstance(said["content"], str)


def fields(form: Form, stored: Case | None = None) -> dict[str, Any]:
    """What was not retyped stays as it is stored, since browsers change line ends."""
    was = asked(stored)
    texts = [*(said["content"] for said in was.earlier), *(stored.follow_ups if stored else ())]
    kept: dict[str, str] = {_lines(text): text for text in texts}

    def text(typed: str) -> str:
        return kept.get(_lines(typed), _lines(typed))

    last, reference = (_text_or_json(form, name) for name in ("input", "reference"))
    if last is None:
        raise Invalid.at("input", "is required")
    earlier = [
        message(role, text(said)) for role, said in form.rows("role", "said") if said.strip() or said in kept
    ]
    is_chat = earlier or (was.is_chat and not was.earlier and isinstance(last, str))
    if is_chat and not isinstance(last, str):
        raise Invalid.at("input", "must be text, since it follows earlier messages")
    return {
        "input": [*earlier, message("user", last)] if is_chat else last,
        "reference": reference,
        "expected_tools": form.names("expected_tools"),
        "tags": form.names("tags"),
        "metadata": form.json("metadata"),
        "follow_ups": [text(said) for said in form.all("follow_up") if said.strip()],
        "expected_calls": [
            {"name": name.strip(), "arguments": _json(given, f"The arguments of {name.strip()}") or {}}
            for name, given in form.rows("call_name", "call_arguments")
            if name.strip() or given.strip()
        ],
        "checks": checks(form, stored.checks if stored else []),
    }


def checks(form: Form, stored: list[CaseCheck]) -> list[dict[str, Any]]:
    kept = {(check.type, _lines(as_text(check.value))): check.value for check in stored}
    found = []
    for must, kind, typed, letters in form.rows("check_must", "check_type", "check_value", "check_case"):
        key: Any = kind, _lines(typed)
        value = kept[key] if key in kept else _check_value(*key)
        found.append({"type": kind, "value": value, "negate": must == "not", "ignore_case": letters == "any"})
    return found


def _check_value(kind: str, typed: str) -> Any:
    if kind == "json_schema":
        return _json(typed, "A check's schema")
    if kind == "number":
        with suppress(ValueError, RecursionError):
            return json.loads(typed)
    # `[12]` is a pattern, and `["a", "b"]` a list of two.
    options = structured(typed)
    is_list = isinstance(options, list) and (kind != "regex" or all(isinstance(one, str) for one in options))
    return options if is_list else typed


def _text_or_json(form: Form, name: str) -> Any:
    return form.json(name) if form.text(f"{name}_is_json") else _lines(form.text(name)) or None


def _json(typed: str, what: str) -> Any:
    try:
        return json.loads(typed) if typed.strip() else None
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{what} must be JSON: {error}.") from None


def _lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
