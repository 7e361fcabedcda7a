import pytest

from evalshelf.contracts.errors import Invalid
from evalshelf.store.postgresql.urls import parameters


@pytest.mark.parametrize(
    ("url", "read"),
    [
        (
            "postgres://me:p%40ss@db:6432/evals",
            {"user": "me", "password": "p@ss", "host": "db", "port": "6432"},
        ),
        (
            "postgresql://me@azure:p#s/s%@db/evals",
            {"user": "me@azure", "password": "p#s/s%", "dbname": "evals"},
        ),
        ("postgresql://[::1]:5433/evals", {"host": "::1", "port": "5433"}),
        ("postgresql://a:1,b:2/evals?target_session_attrs=read-write", {"host": "a,b", "port": "1,2"}),
        ("postgresql://[::1]:1,[::2]:2/evals", {"host": "::1,::2", "port": "1,2"}),
        ("postgresql://%2Frun%2Fpostgresql/evals", {"host": "/run/postgresql"}),
        ("postgresql:///evals?host=/cloudsql/a:b:c", {"host": "/cloudsql/a:b:c", "dbname": "evals"}),
        ("postgresql://db/my%20evals?ssl=true", {"dbname": "my evals", "sslmode": "require"}),
        ("postgresql://db?database=evals&connect_timeout=3", {"dbname": "evals", "connect_timeout": "3"}),
        (
            "postgresql://db/evals?options=endpoint%3Dep-1&search_path=a,%20b",
            {"options": r"endpoint=ep-1 -csearch_path=a,\ b"},
        ),
    ],
)
def test_a_url_is_read_as_libpq_or_the_first_release_reads_it(url, read):
    assert read.items() <= parameters(url).items()


@pytest.mark.parametrize(
    "url", ["postgresql://me:secret%@a:1,b:2/evals", "postgresql://me:secret@[a,b/evals"]
)
def test_a_url_that_cannot_be_read_does_not_show_its_password(url):
    with pytest.raises(Invalid, match="cannot be read") as refusal:
        parameters(url)
    assert "secret" not in refusal.value.message
