"""A tree of files as plain data, and its YAML.

A `str` is YAML source, written as it is, so that a tree can hold any spelling of a scalar.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from collections.abc import Iterator

Data = Any


@dataclass
class Stream:
    """Several documents: a file, or as a value, a literal block that holds them."""

    documents: list[Data]


@dataclass
class Flow:
    """A map or list written in brackets."""

    inner: Data


Tree = dict[str, Stream | bytes]


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def flow(data: Data) -> str:
    if isinstance(data, Flow):
        return flow(data.inner)
    if isinstance(data, Stream):
        return quoted(text_of(data))
    if isinstance(data, dict):
        return "{" + ", ".join(f"{key}: {flow(value)}" for key, value in data.items()) + "}"
    if isinstance(data, list):
        return "[" + ", ".join(map(flow, data)) + "]"
    needs_quotes = not data.startswith(("'", '"')) and any(mark in data for mark in "\n,[]{}")
    return quoted(data) if needs_quotes else data


def lines(data: Data) -> list[str]:
    if isinstance(data, Stream):
        return ["|", *text_of(data).splitlines()]
    if isinstance(data, str):
        return data.split("\n")
    if isinstance(data, Flow) or not data:
        return [flow(data)]
    result: list[str] = []
    if isinstance(data, list):
        for first, *rest in map(lines, data):
            result += [f"- {first}".rstrip(), *indented(rest)]
        return result
    for key, value in data.items():
        first, *rest = own = lines(value)
        if isinstance(value, (dict, list)) and value:
            result += [f"{key}:", *(own if isinstance(value, list) else indented(own))]
        else:
            result += [f"{key}: {first}".rstrip(), *indented(rest)]
    return result


def indented(block: list[str]) -> list[str]:
    return [f"  {line}" if line else "" for line in block]


def text_of(stream: Stream) -> str:
    return "---\n".join("\n".join(lines(document)) + "\n" for document in stream.documents)


def files_of(tree: Tree) -> dict[str, bytes]:
    return {name: body if isinstance(body, bytes) else text_of(body).encode() for name, body in tree.items()}


def write(tree: Tree, folder: Path) -> None:
    for name, body in files_of(tree).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(body)


def containers(data: Data) -> Iterator[Data]:
    """Every map and list in `data`, outermost first. Children are read late, so the caller may remove some."""
    if isinstance(data, Stream):
        yield from containers(data.documents)
    elif isinstance(data, Flow):
        yield from containers(data.inner)
    elif isinstance(data, (dict, list)):
        yield data
        for child in list(data.values() if isinstance(data, dict) else data):
            yield from containers(child)
