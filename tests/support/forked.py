"""The command in a process of its own, forked from one that has done the imports. That saves seconds."""

import multiprocessing
import os

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *(
            "evalshelf.cli.main",
            "evalshelf.cli.server",
            "evalshelf.outbound.connection",
            "evalshelf.web.mcp.server",
        ),
        *("alembic.command", "evalshelf.store.postgresql.connections", "pytest"),
    ]
)


def _run(arguments, env, output, log):
    from evalshelf.cli.main import main

    os.environ.clear()
    os.environ.update(env)
    os.dup2(output.fileno(), 1)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    main(arguments, prog_name="evalshelf")


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, env, log):
        reading, writing = _FORKS.Pipe(duplex=False)
        with reading, writing:
            process = _FORKS.Process(target=_run, args=(arguments, env, writing, log), daemon=True)
            process.start()
            self.stdout = os.fdopen(os.dup(reading.fileno()))
        self.pid, self.wait, self.kill, self.terminate = (
            process.pid,
            process.join,
            process.kill,
            process.terminate,
        )
        self.poll = lambda: process.exitcode
