"""The slips that people make in a manifest, and YAML in which each field's line is known."""

import copy
import json
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from server import Json

Field = tuple[str | int, ...]


@dataclass
class Mutant:
    slip: str
    manifest: Json
    # The field at whose line the finding must stand.
    field: Field


def fields(value: Json, path: Field = ()) -> Iterator[Field]:
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from fields(child, (*path, key))


def at(value: Json, path: Field) -> Json:
    for key in path:
        value = value[key]
    return value


def misspell(word: str, chance: random.Random) -> str:
    index = chance.randrange(len(word))
    start, letter, rest = word[:index], word[index], word[index + 1 :]
    return chance.choice([start + rest, start + letter * 2 + rest, start + rest[:1] + letter + rest[1:]])


def misspelt_key(manifest: Json, path: Field, chance: random.Random) -> Field | None:
    parent, key = at(manifest, path[:-1]), path[-1]
    if not isinstance(key, str) or len(key) < 2 or (wrong := misspell(key, chance)) in parent:
        return None
    parent[wrong] = parent.pop(key)
    return (*path[:-1], wrong)


def wrong_type(manifest: Json, path: Field, chance: random.Random) -> Field | None:
    value = at(manifest, path)
    if isinstance(value, dict):
        choices = [[value], "text"]
    elif isinstance(value, list):
        choices = [*value[:1], "text"]
    elif isinstance(value, str):
        choices = [7, True, 1.5, [value]]
    else:
        choices = [json.dumps(value), [value]]
    at(manifest, path[:-1])[path[-1]] = chance.choice(choices)
    return path


def dropped_field(manifest: Json, path: Field, _: random.Random) -> Field | None:
    if not isinstance(path[-1], str):
        return None
    del at(manifest, path[:-1])[path[-1]]
    return path[:-1]


def bad_name_or_enum(manifest: Json, path: Field, chance: random.Random) -> Field | None:
    value = at(manifest, path)
    if not isinstance(value, str) or not re.fullmatch(r"[\w./-]{2,63}", value):
        return None
    spoilt = [value.swapcase(), f"{value}_", f"-{value}", f"{value} x", value + "x" * 63, misspell(value, chance)]
    at(manifest, path[:-1])[path[-1]] = chance.choice(spoilt)
    return path


def wrong_indent(manifest: Json, path: Field, chance: random.Random) -> Field | None:
    """Moves a key out to the map around its own, or into the map before it."""
    parent, key = at(manifest, path[:-1]), path[-1]
    if not isinstance(key, str):
        return None
    outer = [path[:length] for length in range(len(path) - 1) if isinstance(at(manifest, path[:length]), dict)]
    earlier = list(parent)[: list(parent).index(key)]
    inner = [(*path[:-1], sibling) for sibling in earlier[-1:] if isinstance(parent[sibling], dict)]
    homes = [home for home in outer[-1:] + inner if key not in at(manifest, home)]
    if not homes:
        return None
    home = chance.choice(homes)
    at(manifest, home)[key] = parent.pop(key)
    return (*home, key)


SLIPS: list[Callable[[Json, Field, random.Random], Field | None]] = [
    misspelt_key,
    wrong_type,
    dropped_field,
    bad_name_or_enum,
    wrong_indent,
]


def mutants(manifests: list[Json], chance: random.Random) -> Iterator[Mutant]:
    """Each slip in turn, in a random field of a random manifest. Its type stays, since that picks the endpoint."""
    while True:
        for slip in SLIPS:
            field = None
            while field is None:
                manifest = copy.deepcopy(chance.choice(manifests))
                path = chance.choice([own for own in fields(manifest) if own[0] not in ("apiVersion", "kind")])
                field = slip(manifest, path, chance)
            yield Mutant(slip.__name__.replace("_", " "), manifest, field)


def to_yaml(manifest: Json) -> tuple[str, dict[Field, int]]:
    """The text, and the line of each field."""
    text: list[str] = []
    lines: dict[Field, int] = {(): 1}

    def write(value: Json, path: Field, indent: str, first: str) -> None:
        for key in value if isinstance(value, dict) else range(len(value)):
            child, own = value[key], (*path, key)
            lines[own] = len(text) + 1
            start = first + ("- " if isinstance(key, int) else f"{json.dumps(key)}: ")
            if not isinstance(child, dict | list) or not child:
                text.append(start + json.dumps(child, ensure_ascii=False))
            elif isinstance(key, int):
                write(child, own, indent + "  ", start)
            else:
                text.append(start.rstrip())
                write(child, own, indent + "  ", indent + "  ")
            first = indent

    write(manifest, (), "", "")
    return "\n".join(text) + "\n", lines
