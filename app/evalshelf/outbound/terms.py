"""How long a connection waits, and what it knows of its endpoint beforehand."""

from typing import NamedTuple


class Terms(NamedTuple):
    # In seconds: for one try, and for an outage. Without patience, an outage gets `tries` too.
    timeout: float
    patience: float = 0
    tries: int = 4
    # Whether its job was begun earlier, and whether a call of that job has worked.
    is_resumed: bool = False
    has_answered: bool = False
