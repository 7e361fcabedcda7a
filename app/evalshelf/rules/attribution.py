"""Which agent and version a score is about, when telemetry says so in several places."""

from enum import IntEnum
from typing import NamedTuple

from evalshelf.rules.wording import shorten


class Basis(IntEnum):
    NONE = 0
    SERVICE = 1
    SPAN = 2
    STATED = 3


class Claim(NamedTuple):
    text: str
    basis: int


UNKNOWN = Claim("unknown", Basis.NONE)


def claim(stated: str | None, service: str | None = None) -> Claim:
    if stated:
        return Claim(shorten(stated, 255), Basis.STATED)
    return Claim(shorten(service, 255), Basis.SERVICE) if service else UNKNOWN


def with_span(known: Claim, on_span: str | None) -> Claim:
    return stronger(known, Claim(on_span, Basis.SPAN)) if on_span else known


def stronger(known: Claim, new: Claim) -> Claim:
    """A score can arrive before its span, so a guess gives way to what is learnt later."""
    return new if new.basis > known.basis else known


def contradicts(known: Claim, new: Claim) -> bool:
    return known.basis == new.basis and known.text != new.text
