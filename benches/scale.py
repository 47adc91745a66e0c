"""Whether the cost follows the edit: long lists, a diff against git, many targets, and Argo CD."""

import subprocess
from pathlib import Path

import argo
import explorer
import growth
from fleet import service_files, write_files
from timing import Measure, duration, row, run_once, summary


def in_turns(runs: list[tuple[list[str], Path]], turns: int = 5) -> list[Measure]:
    """The commands take turns, since a machine's speed drifts by more than the difference that is looked for."""
    rounds = [[run_once(command, folder) for command, folder in runs] for _ in range(turns)]
    return [summary(own) for own in zip(*rounds, strict=True)]


def tenfold(overlens: str, scratch: Path) -> dict[str, str]:
    figures = {}
    for number, (name, shape) in enumerate(growth.SHAPES.items()):
        folders = [write_files(scratch / f"shape{number}-{count}", shape(count)) for count in (1000, 10000)]
        ratios = []
        for command in growth.COMMANDS:
            small, large = in_turns([([overlens, *command], folder) for folder in folders])
            ratios.append(f"`{command[0]}` {large.seconds / small.seconds:.1f}x")
        figures[f"{name}, 10,000 against 1,000"] = ", ".join(ratios)
    return figures


def diff_against_check(overlens: str, scratch: Path) -> dict[str, str]:
    root = scratch / "edited"
    for number in range(4000):
        write_files(root, service_files(f"svc{number}"))
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "start"], ["gc", "-q"]):
        subprocess.run(["git", "-c", "gc.auto=0", *identity, *step], cwd=root, check=True)
    patch = root / "apps/svc500/limits.yaml"
    patch.write_text(patch.read_text().replace("256Mi", "512Mi"))
    check, diff = in_turns([([overlens, "check"], root), ([overlens, "diff", "--ref", "HEAD"], root)])
    ratio = f"{duration(diff.seconds)}, {diff.seconds / check.seconds:.2f}x the time of `check`"
    return {"`diff --ref HEAD` after one edit among 8,000 targets": ratio}


def many_targets(overlens: str, scratch: Path) -> dict[str, str]:
    root = scratch / "many"
    for number in range(10000):
        base = growth.CONFIG_MAP.format(name=f"c{number}") + "  key: value\n"
        write_files(root / f"app{number}", growth.layers(base, "namePrefix: prod-\n"))
    with explorer.explore(overlens, root, ".") as running:
        running.wait_for("watching")
        running.settle(1)
        megabytes = running.megabytes()
    with explorer.explore(overlens, root, ".") as running:
        running.wait_for("/20000")
        key_to_frame = running.time_help(20)
    return {
        "memory with 20,000 small kustomizations rendered": f"{megabytes:.0f} MB",
        "key to frame while they render, 95th percentile": duration(key_to_frame),
    }


def on_large_input(overlens: str, scratch: Path) -> dict[str, str]:
    return tenfold(overlens, scratch) | diff_against_check(overlens, scratch) | many_targets(overlens, scratch)


def on_argo(overlens: str, peers: dict[str, str], scratch: Path) -> dict[str, str]:
    small, large = scratch / "argo-10", scratch / "argo-100"
    argo.write_repository(small, 10)
    commands = argo.write_repository(large, 100)
    theirs = sum(run_once([peers[program], *arguments], large).seconds for program, *arguments in commands)
    of_small, ours = in_turns([([overlens, "check"], root) for root in (small, large)])
    work = f"`check` on {len(commands):,} Applications, against kustomize or helm for each"
    row(work, theirs, ours.seconds, f"–, {ours.megabytes:.0f} MB")
    return {"2,000 Applications against 200": f"{ours.seconds / of_small.seconds:.1f}x the time"}
