"""Every leaf of every target has a history, and it ends at a line that exists."""

from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

from corpus import Corpus, Refusal, Target


@cache
def line_lengths(path: Path) -> list[int]:
    """In bytes, which no line has fewer of than characters. Empty for a file that is not there."""
    return [len(line) for line in path.read_bytes().split(b"\n")] if path.is_file() else []


def count_leaves(value: Any) -> int:
    children = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    return sum(map(count_leaves, children)) or 1


def check_target(corpus: Corpus, target: Target) -> tuple[int, list[str]]:
    try:
        leaves = corpus.ask(target.root, "why", target.path)
        expected = sum(map(count_leaves, corpus.ask(target.root, "build", target.path)))
    except Refusal as refusal:
        return 0, [f"{target}: {refusal}"]
    found = [] if len(leaves) == expected else [f"{target}: {len(leaves)} histories for {expected} leaves"]
    for leaf in leaves:
        last = leaf["steps"][-1]
        lengths = line_lengths(target.root / last["file"]) if last["line"] else []
        if not lengths or last["line"] > len(lengths) or (last["column"] or 0) > lengths[last["line"] - 1] + 1:
            found.append(
                f"{target} {leaf['object']} {leaf['field']}: {last['action']} at {last['file']}:{last['line']}"
            )
    return len(leaves), found


def faults(corpus: Corpus, suites: list[str]) -> list[str]:
    targets = corpus.targets(suites)
    with ProcessPoolExecutor(2) as pool:
        results = list(pool.map(partial(check_target, corpus), targets))
    found = [fault for _, own in results for fault in own]
    print(f"real lines: {sum(count for count, _ in results)} leaves in {len(targets)} targets, {len(found)} faults")
    return found
