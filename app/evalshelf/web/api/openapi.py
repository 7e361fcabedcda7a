"""The OpenAPI document. Pydantic writes the schemas, so they are the ones that validate."""

import inspect
import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from importlib.metadata import version
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from evalshelf.contracts.base import API
from evalshelf.contracts.cases import FileSourceKind, OnConflict
from evalshelf.contracts.errors import ErrorEnvelope
from evalshelf.services.common.files import Download
from evalshelf.web.api.endpoint import Endpoint, Reply

Schema = dict[str, Any]
_TEXT: Schema = {"type": "string"}
_FILES = {kind: {"schema": _TEXT} for kind in ("application/x-ndjson", "text/csv")}
_UPLOAD_FORM = {
    "type": "object",
    "required": ["file"],
    "properties": {
        "file": {"type": "string", "format": "binary"},
        "mapping": {"type": "string", "description": "JSON: case field to column. Null leaves one unmapped."},
        "dry_run": {"type": "boolean", "default": False},
        "on_conflict": {"type": "string", "enum": list(get_args(OnConflict)), "default": "skip"},
        "source": {"type": "string", "enum": list(get_args(FileSourceKind)), "default": "upload"},
        "sheet": {"type": "string", "description": "Default: the first visible one with a table."},
        "header_row": {"type": "integer", "minimum": 0, "description": "The header's line; 0 for none."},
        "encoding": {"type": "string", "description": "Default: detected."},
    },
}
_UPLOADS = {"raw": _FILES, "form": {"multipart/form-data": {"schema": _UPLOAD_FORM}}}
_INTRODUCTION = (
    "Send an API key as 'Authorization: Bearer KEY', and name a dataset other than the default in"
    " X-Dataset-ID. An optional field may be sent as null, which counts as left out unless it clears a value."
    " Every error has the ErrorEnvelope shape. Traces and logs go to /v1/traces and /v1/logs, which follow"
    " OTLP/HTTP."
)


def document(groups: Mapping[str, Sequence[Endpoint]]) -> Schema:
    used = [
        model
        for group in groups.values()
        for endpoint in group
        for model in (endpoint.hints.get("body"), _result(endpoint))
    ]
    models = dict.fromkeys(
        m for m in [*used, ErrorEnvelope] if inspect.isclass(m) and issubclass(m, BaseModel)
    )
    keyed, definitions = models_json_schema(
        [(model, "validation") for model in models], ref_template="#/components/schemas/{model}"
    )
    contents = {model: {"application/json": {"schema": ref}} for (model, _), ref in keyed.items()}
    paths: dict[str, Schema] = {}
    for title, group in groups.items():
        for endpoint in group:
            paths.setdefault(API + endpoint.path, {})[endpoint.method.lower()] = _operation(
                endpoint, title, contents
            )
    return {
        "openapi": "3.1.0",
        "info": {"title": "Evalshelf API", "version": version("evalshelf"), "description": _INTRODUCTION},
        "tags": [{"name": title} for title in groups],
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "schemas": definitions["$defs"],
        },
    }


def _result(endpoint: Endpoint) -> Any:
    result = endpoint.hints["return"]
    return get_args(result)[0] if get_origin(result) is Reply else result


def _operation(endpoint: Endpoint, title: str, contents: Mapping[Any, Schema]) -> Schema:
    name, result = endpoint.function.__name__, _result(endpoint)
    success: Schema = {"description": HTTPStatus(endpoint.status).phrase}
    if content := _FILES if result is Download else contents.get(result):
        success["content"] = content
    operation: Schema = {
        "operationId": name,
        "summary": name.replace("_", " ").capitalize(),
        "description": inspect.getdoc(endpoint.function),
        "tags": [title],
        "security": [{"key": ["evals:write" if need == "review" else need for need in endpoint.needs]}],
        "parameters": _parameters(endpoint),
        "responses": {
            str(endpoint.status): success,
            "default": {"description": "An error", "content": contents[ErrorEnvelope]},
        },
    }
    if endpoint.upload == "raw":
        operation["responses"]["200"] = success | {"description": "A dry run"}
    if body := _UPLOADS[endpoint.upload] if endpoint.upload else contents.get(endpoint.hints.get("body")):
        operation["requestBody"] = {"required": True, "content": body}
    return operation


def _parameters(endpoint: Endpoint) -> list[Schema]:
    found = [
        {
            "name": name,
            "in": "path",
            "required": True,
            "schema": {"type": "integer"} if endpoint.hints[name] is int else _TEXT,
        }
        for name in re.findall(r"{(\w+)}", endpoint.path)
    ]
    query = endpoint.hints["query"].model_json_schema() if "query" in endpoint.hints else {"properties": {}}
    for name, schema in query["properties"].items():
        # A query value is left out, never null.
        given = {key: value for key, value in schema.items() if key != "anyOf" and value is not None}
        given |= schema.get("anyOf", [{}])[0]
        if given.get("type") == "object":
            given = _TEXT | {"description": given["description"]}
        found.append(
            {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": given}
        )
    conditional = endpoint.method != "GET" and endpoint.path.startswith("/eval-sets/")
    headers = ["X-Tenant-ID", "X-Dataset-ID", *(["If-Match"] if conditional else [])]
    return found + [{"name": name, "in": "header", "required": False, "schema": _TEXT} for name in headers]
