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
from evalshelf.contracts.errors import ErrorEnvelope
from evalshelf.services.common.files import File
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
    },
}
_UPLOADS = {"raw": _FILES, "form": {"multipart/form-data": {"schema": _UPLOAD_FORM}}}
_INTRODUCTION = (
    "Send an API key as 'Authorization: Bearer KEY', and name a dataset other than the default in"
    " X-Dataset-ID. Every error has the ErrorEnvelope shape. Traces and logs go to /v1/traces and"
    " /v1/logs, which follow OTLP/HTTP."
)


def document(groups: Mapping[str, Sequence[Endpoint]]) -> Schema:
    used = [
        model for group in groups.values() for own in group for model in (own.hints.get("body"), _result(own))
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
        for own in group:
            paths.setdefault(API + own.path, {})[own.method.lower()] = _operation(own, title, contents)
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


def _result(own: Endpoint) -> Any:
    result = own.hints["return"]
    return get_args(result)[0] if get_origin(result) is Reply else result


def _operation(own: Endpoint, title: str, contents: Mapping[Any, Schema]) -> Schema:
    name, result = own.function.__name__, _result(own)
    success: Schema = {"description": HTTPStatus(own.status).phrase}
    if content := _FILES if result is File else contents.get(result):
        success["content"] = content
    operation: Schema = {
        "operationId": name,
        "summary": name.replace("_", " ").capitalize(),
        "description": inspect.getdoc(own.function),
        "tags": [title],
        "security": [{"key": ["evals:write" if need == "review" else need for need in own.needs]}],
        "parameters": _parameters(own),
        "responses": {
            str(own.status): success,
            "default": {"description": "An error", "content": contents[ErrorEnvelope]},
        },
    }
    if body := _UPLOADS[own.upload] if own.upload else contents.get(own.hints.get("body")):
        operation["requestBody"] = {"required": True, "content": body}
    return operation


def _parameters(own: Endpoint) -> list[Schema]:
    found = [
        {
            "name": name,
            "in": "path",
            "required": True,
            "schema": {"type": "integer"} if own.hints[name] is int else _TEXT,
        }
        for name in re.findall(r"{(\w+)}", own.path)
    ]
    query = own.hints["query"].model_json_schema() if "query" in own.hints else {"properties": {}}
    for name, schema in query["properties"].items():
        # A query value is left out, never null.
        given = {key: value for key, value in schema.items() if key != "anyOf" and value is not None}
        given |= schema.get("anyOf", [{}])[0]
        found.append(
            {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": given}
        )
    conditional = own.method != "GET" and own.path.startswith("/eval-sets/")
    headers = ["X-Tenant-ID", "X-Dataset-ID", *(["If-Match"] if conditional else [])]
    return found + [{"name": name, "in": "header", "required": False, "schema": _TEXT} for name in headers]
