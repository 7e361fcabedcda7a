"""Eval sets"""

from evalshelf.contracts.base import Page, Paging
from evalshelf.contracts.sets import (
    Diff,
    DiffQuery,
    EvalSet,
    Export,
    NewSet,
    Pull,
    Restore,
    Revision,
    SetList,
    SetQuery,
    SetReplacement,
)
from evalshelf.services.common.files import Download
from evalshelf.services.sets import files, history, sets
from evalshelf.web.api.endpoint import Reply, endpoint
from evalshelf.web.call import Call


def whole(pulled: sets.Pulled, created: bool = False) -> Reply[EvalSet]:
    location = {"Location": pulled.header.links["self"].href} if created else {}
    return Reply(pulled.json(), {"ETag": pulled.header.etag, **location})


@endpoint("GET", "/eval-sets", "evals:read")
async def list_eval_sets(call: Call, query: SetQuery) -> SetList:
    """The dataset's sets, without their cases, ordered by name."""
    return await sets.listed(call.db, call.caller, query)


@endpoint("POST", "/eval-sets", "evals:write", status=201)
async def create_eval_set(call: Call, body: NewSet) -> Reply[EvalSet]:
    """409 if the name is taken."""
    return whole(await sets.create(call.db, call.caller, body), created=True)


@endpoint("GET", "/eval-sets/{name}", "evals:read")
async def get_eval_set(call: Call, name: str, query: Pull) -> Reply[EvalSet]:
    """The set with its active cases, in order. Send its ETag as If-Match to make a write conditional."""
    return whole(await sets.pull(call.db, call.caller, name, query))


@endpoint("PUT", "/eval-sets/{name}", "evals:write")
async def replace_eval_set(call: Call, name: str, body: SetReplacement) -> Reply[EvalSet]:
    """Replaces the agent, the description and every case. Keeps archived cases that it does not name."""
    return whole(await sets.replace(call.db, call.caller, name, body, call.if_match))


@endpoint("DELETE", "/eval-sets/{name}", "evals:write", status=204)
async def delete_eval_set(call: Call, name: str) -> None:
    """Its runs stay readable, with the cases that they replayed."""
    await sets.delete(call.db, call.caller, name, call.if_match)


@endpoint("GET", "/eval-sets/{name}/export", "evals:read")
async def export_eval_set(call: Call, name: str, query: Export) -> Download:
    """A file that imports to the same cases."""
    return await files.export(call.db, call.caller, name, query)


@endpoint("GET", "/eval-sets/{name}/revisions", "evals:read")
async def list_revisions(call: Call, name: str, query: Paging) -> Page[Revision]:
    """Newest first."""
    return await history.page(call.db, call.caller, name, query)


@endpoint("GET", "/eval-sets/{name}/diff", "evals:read")
async def diff_revisions(call: Call, name: str, query: DiffQuery) -> Diff:
    """The cases that were added, removed and changed between two revisions, field by field."""
    return await history.diff(call.db, call.caller, name, query)


@endpoint("POST", "/eval-sets/{name}/restore", "evals:write")
async def restore_revision(call: Call, name: str, body: Restore) -> Reply[EvalSet]:
    """Makes a new revision that equals an earlier one."""
    return whole(await history.restore(call.db, call.caller, name, body, call.if_match))
