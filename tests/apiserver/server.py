"""A real kube-apiserver with its etcd, on loopback, for as long as a `with` block lasts."""

import http.client
import json
import secrets
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

Json = Any

# These judge an object by what else the cluster holds, such as its namespace, and not by its own fields.
ADMISSION_LEFT_OUT = "NamespaceLifecycle,ServiceAccount,Priority,RuntimeClass,PodSecurity"


@dataclass
class Answer:
    status: int
    body: Json

    @property
    def is_ok(self) -> bool:
        return self.status < 300

    @property
    def message(self) -> str:
        return str(self.body.get("message", ""))


class Server:
    def __init__(self, port: int, token: str, certificate: Path) -> None:
        self.port = port
        self.token = token
        self.context = ssl.create_default_context(cafile=certificate)
        self.resources: dict[str, list[Json]] = {}

    def request(self, method: str, path: str, body: Json = None, media: str = "application/json") -> Answer:
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self.context, timeout=60)
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": media}
        try:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            text = response.read()
        finally:
            connection.close()
        is_json = text.startswith(b"{")
        return Answer(response.status, json.loads(text) if is_json else {"message": text.decode(errors="replace")})

    def get(self, path: str) -> Json:
        return self.request("GET", path).body

    def resource(self, api_version: str, kind: str) -> Json:
        """What discovery says of a kind, or None if it is not served."""
        if not self.resources.get(api_version):
            self.resources[api_version] = self.get(prefix(api_version)).get("resources", [])
        return next((r for r in self.resources[api_version] if r["kind"] == kind and "/" not in r["name"]), None)

    def apply(self, manifest: Json, dry_run: bool = True) -> Answer:
        """The request of `kubectl apply --validate=strict` for an object that is not there yet."""
        path = self.collection(manifest)
        if path is None:
            return Answer(404, {"message": "the kind is not served"})
        return self.request("POST", f"{path}?fieldValidation=Strict{'&dryRun=All' if dry_run else ''}", manifest)

    def apply_on_server(self, manifest: Json, dry_run: bool) -> Answer:
        """The request of `kubectl apply --server-side`, which creates or updates."""
        query = f"fieldManager=test&force=true&fieldValidation=Strict{'&dryRun=All' if dry_run else ''}"
        path = f"{self.collection(manifest)}/{quote(manifest['metadata']['name'])}?{query}"
        return self.request("PATCH", path, manifest, "application/apply-patch+yaml")

    def collection(self, manifest: Json) -> str | None:
        resource = self.resource(manifest["apiVersion"], manifest["kind"])
        if resource is None:
            return None
        metadata = manifest.get("metadata")
        namespace = metadata.get("namespace") if isinstance(metadata, dict) else None
        scope = f"/namespaces/{quote(str(namespace or 'default'), safe='')}" if resource["namespaced"] else ""
        return f"{prefix(manifest['apiVersion'])}{scope}/{resource['name']}"


def prefix(api_version: str) -> str:
    return "/api/v1" if api_version == "v1" else f"/apis/{quote(api_version)}"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(command: list[str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def start(program: str = "kube-apiserver", flags: tuple[str, ...] = ()) -> Iterator[Server]:
    """Needs `etcd` and `openssl` on the PATH."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        key, certificate, token = folder / "key.pem", folder / "certificate.pem", secrets.token_hex()
        subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
        sign = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
        subprocess.run([*map(str, sign), *subject], check=True, capture_output=True)
        (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")

        store, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
        etcd = [
            "etcd",
            f"--data-dir={folder / 'etcd'}",
            "--unsafe-no-fsync",
            f"--listen-client-urls={store}",
            f"--advertise-client-urls={store}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        ]
        stack.enter_context(running(etcd, folder / "etcd.log"))
        apiserver = [
            program,
            f"--etcd-servers={store}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            f"--tls-cert-file={certificate}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={folder / 'tokens.csv'}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://127.0.0.1",
            "--service-cluster-ip-range=10.96.0.0/12",
            "--allow-privileged=true",
            "--enable-priority-and-fairness=false",
            f"--disable-admission-plugins={ADMISSION_LEFT_OUT}",
            *flags,
        ]
        process = stack.enter_context(running(apiserver, folder / "apiserver.log"))
        server = Server(port, token, certificate)
        deadline = time.monotonic() + 120
        while not is_ready(server):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{program} did not start:\n{(folder / 'apiserver.log').read_text()[-2000:]}")
            time.sleep(0.2)
        yield server


def is_ready(server: Server) -> bool:
    try:
        return server.request("GET", "/readyz").is_ok
    except OSError:
        return False
