import pytest

from evalshelf.contracts.errors import Invalid
from evalshelf.store.postgresql.urls import read


@pytest.mark.parametrize(
    ("url", "expected"),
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
        ("postgresql://me:a@b@db/evals", {"password": "a@b", "host": "db"}),
        ("postgresql://db:1/evals?user=me@corp", {"user": "me@corp", "host": "db", "port": "1"}),
        ("postgresql://me@/evals?host=a:1&host=b:2", {"user": "me", "host": "a,b", "port": "1,2"}),
        ("postgresql://db/evals?options=endpoint%3Dep-1", {"options": "endpoint=ep-1"}),
    ],
)
def test_a_url_is_read_as_libpq_or_the_first_release_reads_it(url, expected):
    assert expected.items() <= read(url).parameters.items()


def test_other_parameters_are_server_settings():
    assert read("postgresql://a,b/evals?search_path=x,%20y&sslmode=require").settings == {
        "search_path": "x, y"
    }


@pytest.mark.parametrize("url", ["postgresql://me:secret@a%zz/evals", "postgresql://me:secret@[a,b/evals"])
def test_a_url_that_cannot_be_read_does_not_show_its_password(url):
    with pytest.raises(Invalid, match="cannot be read") as refusal:
        read(url)
    assert "secret" not in refusal.value.message
