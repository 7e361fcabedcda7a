"""Stands between a server and its database, as a network or a provider's address does."""

import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, port):
        """New connections go to `self.target`."""
        self.target, self.listener = port, socket.create_server(("127.0.0.1", 0))
        self.port, self._sockets = self.listener.getsockname()[1], []
        self._flowing = threading.Event()
        self._flowing.set()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for one in (self.listener, *self._sockets):
            with suppress(OSError), one:
                one.shutdown(socket.SHUT_RDWR)

    def hang(self):
        """Nothing more gets through, and nothing is closed."""
        self._flowing.clear()

    def take_new_connections(self):
        """The old ones hang on."""
        self._flowing = threading.Event()
        self._flowing.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.target))
                self._sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=_pass_on, args=(*ends, self._flowing), daemon=True).start()


def _pass_on(source, sink, flowing):
    with suppress(OSError):
        while (data := source.recv(65_536)) and flowing.wait():
            sink.sendall(data)
        sink.shutdown(socket.SHUT_RDWR)
