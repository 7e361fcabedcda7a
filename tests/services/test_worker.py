from typing import get_args

from evalshelf.contracts.jobs import AnyJobKind
from evalshelf.services.worker import KINDS


def test_every_kind_of_job_has_its_steps():
    assert set(KINDS) == set(get_args(AnyJobKind))
