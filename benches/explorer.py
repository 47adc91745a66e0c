"""Drive the explorer in a 200x50 pseudo-terminal, and time what arrives on it."""

import fcntl
import os
import select
import struct
import subprocess
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

# The screen is sent only the cells that change, so no two of these share a letter, and three keep each new one off it.
MARKERS = ["qqqqqq", "zzzzzz", "xxxxxx"]
PATIENCE_SECONDS = 120
DOWN, PAGE_DOWN = b"j", b"\x1b[6~"


@dataclass
class KubeflowFigures:
    save_to_diff: float
    key_to_frame: float
    idle_seconds: float
    megabytes: float
    megabytes_after_saves: tuple[float, float]


@dataclass
class FleetFigures:
    first_frame: float
    save_to_diff: float


class Explorer:
    def __init__(self, process: subprocess.Popen[bytes], terminal: int, started: float) -> None:
        self.process, self.terminal, self.started = process, terminal, started
        self.saves = 0

    def read(self, timeout: float) -> bytes:
        return os.read(self.terminal, 1 << 16) if select.select([self.terminal], [], [], timeout)[0] else b""

    def wait_for(self, text: str) -> float:
        """The moment at which `text` arrives."""
        seen, deadline = b"", time.perf_counter() + PATIENCE_SECONDS
        while text.encode() not in seen:
            if time.perf_counter() > deadline:
                raise TimeoutError(f"{text} never reached the screen")
            seen = seen[-len(text) :] + self.read(1)
        return time.perf_counter()

    def settle(self, quiet: float = 0.3) -> None:
        """Returns once nothing was drawn and no processor time was used for `quiet` seconds."""
        while True:
            used = self.processor_seconds()
            if not self.read(quiet) and self.processor_seconds() == used:
                return

    def press(self, *keys: bytes) -> None:
        for key in keys:
            os.write(self.terminal, key)
            self.settle()

    def time_keys(self, keys: list[bytes]) -> float:
        """From each key to the last byte of its frame."""
        times = []
        for key in keys:
            start = time.perf_counter()
            os.write(self.terminal, key)
            if not self.read(PATIENCE_SECONDS):
                raise TimeoutError("a key drew nothing")
            end = time.perf_counter()
            while self.read(0.04):
                end = time.perf_counter()
            times.append(end - start)
        return percentile_95(times)

    def time_help(self, count: int) -> float:
        """From the key for help to its text. Unlike `time_keys`, it is not misled by frames that show progress."""
        times = []
        for _ in range(count):
            start = time.perf_counter()
            os.write(self.terminal, b"?")
            times.append(self.wait_for("pagedown") - start)
            os.write(self.terminal, b"?")
            resume = time.perf_counter() + 0.1
            while time.perf_counter() < resume:
                self.read(0.01)
        return percentile_95(times)

    def time_saves(self, file: Path, original: str, old: str, count: int, quiet: float = 0.1) -> float:
        """From each write of `file`, with a marker in the place of `old`, to that marker on the screen."""
        times = []
        for _ in range(count):
            marker = MARKERS[self.saves % len(MARKERS)]
            self.saves += 1
            start = time.perf_counter()
            file.write_text(original.replace(old, marker, 1))
            times.append(self.wait_for(marker) - start)
            self.settle(quiet)
        return percentile_95(times)

    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def percentile_95(times: list[float]) -> float:
    return sorted(times)[-(len(times) // 20) - 1]


@contextmanager
def explore(overlens: str, root: Path, target: str) -> Iterator[Explorer]:
    terminal, side = os.openpty()
    fcntl.ioctl(side, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
    with tempfile.TemporaryDirectory() as home:
        environment = {"PATH": os.environ["PATH"], "HOME": home, "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        started = time.perf_counter()
        process = subprocess.Popen(
            [overlens, target],
            cwd=root,
            env=environment,
            stdin=side,
            stdout=side,
            stderr=side,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        try:
            yield Explorer(process, terminal, started)
        finally:
            process.kill()
            process.wait()
            os.close(terminal)
            os.close(side)


def show_only_own_diff(explorer: Explorer) -> None:
    """Otherwise a smaller target that shares the patch could bring the marker to the screen first."""
    explorer.press(b"7", b"a")


def on_kubeflow(overlens: str, root: Path) -> KubeflowFigures:
    patch = root / "applications/katib/upstream/installs/katib-with-kubeflow/patches/enable-ui-authz-checks.yaml"
    original = patch.read_text()
    with explore(overlens, root, "example-offline") as explorer:
        explorer.wait_for("watching")
        explorer.settle(1)
        megabytes, used = explorer.megabytes(), explorer.processor_seconds()
        time.sleep(5)
        idle_seconds = explorer.processor_seconds() - used

        show_only_own_diff(explorer)
        save_to_diff = explorer.time_saves(patch, original, '"false"', 100)
        early = explorer.megabytes()
        explorer.time_saves(patch, original, '"false"', 1000, quiet=0.02)
        late = explorer.megabytes()

        explorer.press(b"2", b"/", b"inferenceservices.serving.kserve.io", b"\r", b"3")
        key_to_frame = explorer.time_keys([PAGE_DOWN, DOWN] * 100)
    patch.write_text(original)
    return KubeflowFigures(save_to_diff, key_to_frame, idle_seconds, megabytes, (early, late))


def on_fleet(overlens: str, root: Path) -> FleetFigures:
    patch = root / "apps/svc500/limits.yaml"
    original = patch.read_text()
    with explore(overlens, root, "envs/prod") as explorer:
        first_frame = explorer.wait_for("Overlays") - explorer.started
        explorer.settle(1)
        show_only_own_diff(explorer)
        save_to_diff = explorer.time_saves(patch, original, "256Mi", 100)
    patch.write_text(original)
    return FleetFigures(first_frame, save_to_diff)


def in_long_list(overlens: str, root: Path) -> float:
    with explore(overlens, root, "envs/prod") as explorer:
        explorer.wait_for("Deployment")
        explorer.settle(1)
        explorer.press(b"2")
        return explorer.time_keys([PAGE_DOWN, DOWN] * 100)
