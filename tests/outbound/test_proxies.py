import socket
import socketserver
import threading

import pytest

from evalshelf.contracts.errors import Invalid
from evalshelf.rules.common.proxies import proxy_for
from tests.support.stub import Stub

MODELS = {"data": [{"id": "tiny"}]}
# It never resolves, so only a proxy can answer for it.
FAR = "http://models.invalid/v1"


@pytest.mark.parametrize(
    ("url", "exempt", "is_direct"),
    [
        *((f"https://{host}:8000", "", True) for host in ("localhost", "a.localhost", "127.0.0.9", "[::1]")),
        ("https://api.example.com", "", False),
        ("https://api.example.com", "other.org, EXAMPLE.com", True),
        ("https://example.com.", ".example.com", True),
        ("https://badexample.com", "example.com", False),
        ("https://example.com", "example.com:443", True),
        ("https://example.com", "example.com:8443", False),
        ("https://10.1.2.3", "10.0.0.0/8", True),
        ("https://10.1.2.3", "192.168.0.0/16,::1", False),
        ("https://example.com", "*", True),
    ],
)
def test_which_hosts_have_no_proxy(url, exempt, is_direct):
    assert (proxy_for(url, {"https": "proxy:3128", "no": exempt}) is None) == is_direct


def test_the_schemes_own_proxy_comes_first_and_only_one_that_is_used_must_be_usable():
    proxies = {"https": "http://me:secret@proxy:3128", "all": "socks4://me:secret@old"}
    assert proxy_for("https://example.com", proxies).name == "the proxy proxy:3128 in HTTPS_PROXY"
    with pytest.raises(Invalid, match="ALL_PROXY cannot be used") as raised:
        proxy_for("http://example.com", proxies)
    assert "secret" not in raised.value.message


@pytest.fixture
def connect(tenant, monkeypatch):
    """Tests an endpoint under these variables, and returns what is said."""

    def test(url, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        tenant.endpoint("openai", "openai", url)
        return tenant.server.manage("endpoint", "test", "openai", "--tenant", tenant.name).stderr

    return test


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        return listening.getsockname()[1]


@pytest.mark.parametrize("scheme", ["socks5", "socks", "http"])
def test_loopback_is_reached_directly_by_the_server_and_the_client(connect, cli, scheme):
    proxy = f"{scheme}://127.0.0.1:{closed_port()}"
    with Stub(lambda _: MODELS) as stub:
        assert "works" in connect(stub.url, ALL_PROXY=proxy, HTTPS_PROXY=proxy)
    assert "openai" in cli("evals endpoints").stdout


def test_an_http_proxy_is_used(connect):
    with Stub(lambda _: MODELS) as proxy:
        assert "works" in connect(FAR, HTTP_PROXY=proxy.url)
    assert proxy.seen[0].path == f"{FAR}/models"


def test_a_proxy_that_refuses_a_tunnel_is_quoted(connect):
    with Stub(lambda _: (407, b"", {})) as proxy:
        said = connect(FAR.replace("http", "https"), HTTPS_PROXY=proxy.url)
    assert "in HTTPS_PROXY failed: 407 Proxy Authentication Required" in said


def test_a_socks_proxy_is_used(connect):
    class Socks(socketserver.BaseRequestHandler):
        def handle(self):
            for reply in (b"\x05\x00", b"\x05\x00\x00\x01" + bytes(6)):
                asked.append(self.request.recv(1000))
                self.request.sendall(reply)
            stub.finish_request(self.request, self.client_address)

    asked = []
    with Stub(lambda _: MODELS) as stub, socketserver.TCPServer(("127.0.0.1", 0), Socks) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        assert "works" in connect(FAR, ALL_PROXY=f"socks5h://127.0.0.1:{proxy.server_address[1]}")
    assert b"models.invalid" in asked[1]


def test_a_proxy_that_is_down_is_named_without_its_password(connect):
    said = connect(FAR, HTTP_PROXY=f"http://me:secret@127.0.0.1:{(port := closed_port())}")
    assert f"through the proxy 127.0.0.1:{port} in HTTP_PROXY failed" in said and "secret" not in said
