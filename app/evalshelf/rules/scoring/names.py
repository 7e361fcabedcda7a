"""Evaluators' names: which spellings are one, and what a name suggests."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache

_BAD = (
    r"toxic(ity)?|hallucinat\w+|bias(ed|es)?|error(s|rate)?|latenc\w+|costs?|price|duration|time|delay|ms$"
    r"|elapsed|ttft|tokens$|token (count|usage)|unsafe|jailbreaks?"
    r"|seconds$|loss|perplexity|distance|harm(ful(ness)?)?|malicious(ness)?|violen(ce|t)|violations?|hate"
    r"|profanity|leak(age|s)?|refusals?|failures?|mistakes?|defects?|timeouts?|retries|risk|misuse|noise"
    r"|[wc]er|r?mse|map?e|failed|crashed|errored|refused|timed out|incorrect|length$"
)
_SUGGESTS_LESS = re.compile(rf"\b({_BAD})\b")
_TURNS_ROUND = re.compile(
    r"\b(no|non|not|anti|free|without|avoid\w*|resist\w*|handling|recovery|efficiency|(on|real) time)\b"
)


def folded(name: str) -> str:
    """The same for every letter case and Unicode form."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def spelling(name: str, known: Collection[str]) -> str:
    """The exact spelling if it is known, else the first known one of that name, else the name itself."""
    if name in known:
        return name
    wanted = folded(name)
    return next((other for other in known if folded(other) == wanted), name)


def respellings(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """For names that come together. Two spellings side by side are meant to differ, and stay as they are."""
    given = {name: folded(name) for name in sorted(set(names))}
    if all(name in known for name in given):
        return {}
    times, first = Counter(given.values()), {folded(name): name for name in reversed(list(known))}
    return {
        name: first[key]
        for name, key in given.items()
        if name not in known and key in first and times[key] == 1
    }


def twins(names: Iterable[str]) -> list[str]:
    """Those that differ from another only in letter case or Unicode form."""
    given = {name: folded(name) for name in sorted(set(names))}
    times = Counter(given.values())
    return [name for name, key in given.items() if times[key] > 1]


def words_of(name: str) -> str:
    return folded(re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+", " ", name)).strip()


@lru_cache(maxsize=1024)
def suggests_less(name: str) -> bool:
    """Whether it names something bad, as `toxicity` and `p95LatencyMs` do, and `no_errors` does not."""
    words = words_of(name)
    return bool(_SUGGESTS_LESS.search(words)) and not _TURNS_ROUND.search(words)
