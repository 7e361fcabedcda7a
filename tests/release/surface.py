"""What programs can depend on, as a set of lines: routes, fields, commands, flags and Python names."""

import inspect

import click

import evalshelf
from evalshelf.cli.main import main
from evalshelf.web.mcp import tools


def _fields(schema, document, path=""):
    """Each field by its path, with its types and choices, and whether it is required."""
    if "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    if "type" in schema:
        yield f"{path}: {schema['type']}"
    yield from (f"{path} = {value}" for value in schema.get("enum", ()))
    yield from (f"{path}.{name} is required" for name in schema.get("required", ()))
    for option in schema.get("anyOf", []) + schema.get("oneOf", []):
        yield from _fields(option, document, path)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            yield from _fields(schema[key], document, f"{path}[]")
    for name, inner in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from _fields(inner, document, f"{path}.{name}")


def of_api(document):
    """What is offered, and what a request must have."""
    offered, demanded = set(), set()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            taken = []
            for parameter in operation["parameters"]:
                name = f"{route} takes {parameter['name']}"
                taken += [name, *_fields(parameter["schema"], document, name)]
                taken += [f"{name} is required"] * parameter["required"]
            for kind, body in operation.get("requestBody", {}).get("content", {}).items():
                taken += _fields(body["schema"], document, f"{route} takes {kind} ")
            demanded |= {line for line in taken if line.endswith(" is required")}
            offered |= {line for line in taken if not line.endswith(" is required")}
            for status, response in operation["responses"].items():
                offered.add(f"{route} gives {status}")
                for kind, body in response.get("content", {}).items():
                    offered.update(_fields(body["schema"], document, f"{route} gives {status} {kind} "))
    return offered, demanded


def commands(command=main, line=""):
    if not isinstance(command, click.Group):
        yield line, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{line} {name}".strip())


def of_programs():
    """One line for each command, method, class and MCP tool, with its flags or arguments in order."""
    found = {
        f"evalshelf {line}": [
            name for option in command.params for name in option.opts + option.secondary_opts
        ]
        for line, command in commands()
    }
    for name, method in inspect.getmembers(evalshelf.Client, callable):
        if name == "__init__" or not name.startswith("_"):
            found[f"Client.{name}"] = list(inspect.signature(method).parameters)[1:]
    found["evalshelf"] = evalshelf.__all__
    found["evalshelf.errors"] = [
        name
        for name, kind in vars(evalshelf.errors).items()
        if isinstance(kind, type) and issubclass(kind, Exception)
    ]
    return found | {f"MCP {name}": list(tool.arguments.model_fields) for name, tool in tools.TOOLS.items()}
