"""Which agent and version a score is about, when telemetry says so in several places."""

from enum import IntEnum
from typing import NamedTuple

from evalshelf.rules.common.wording import shorten


class Basis(IntEnum):
    NONE = 0
    SERVICE = 1
    SPAN = 2
    STATED = 3


class Claim(NamedTuple):
    text: str
    basis: int


UNKNOWN = Claim("unknown", Basis.NONE)


class Attribution(NamedTuple):
    agent: Claim
    version: Claim

    def learning(self, new: "Attribution") -> "Attribution":
        """A score can arrive before its span, so a guess gives way to what is learnt later."""
        return Attribution(_stronger(self.agent, new.agent), _stronger(self.version, new.version))


def claim(stated: str | None, service: str | None = None) -> Claim:
    if stated:
        return Claim(shorten(stated, 255), Basis.STATED)
    return Claim(shorten(service, 255), Basis.SERVICE) if service else UNKNOWN


def on_span(agent: str | None, version: str | None) -> Attribution:
    return Attribution(*(Claim(text, Basis.SPAN) if text else UNKNOWN for text in (agent, version)))


def _stronger(known: Claim, new: Claim) -> Claim:
    return new if new.basis > known.basis else known


def contradicts(known: Claim, new: Claim) -> bool:
    return known.basis == new.basis and known.text != new.text
