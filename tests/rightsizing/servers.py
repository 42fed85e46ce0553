"""A real Prometheus, and a scripted stand-in for the failures that a real one cannot be made to show."""

import socket
import struct
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib import request

_DIRECT = request.build_opener(request.ProxyHandler({}))


@contextmanager
def real_prometheus(binary, folder, series, *flags):
    """Yields its URL. `series` are pairs of labels and (seconds, value) points, the earliest first."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    (folder / "prometheus.yml").write_text("{}")
    # With blocks this long, the head takes samples that are days old.
    storage = ("--storage.tsdb.min-block-duration=60d", "--storage.tsdb.max-block-duration=60d")
    # Distributions' builds default to the system's own config and data.
    files = ("--config.file=prometheus.yml", "--storage.tsdb.path=data")
    web = (f"--web.listen-address={address}", "--web.enable-remote-write-receiver")
    command = [binary, *files, *web, *storage, *flags]
    log = folder / "log"
    with log.open("wb") as stream, subprocess.Popen(command, cwd=folder, stdout=stream, stderr=stream) as process:
        try:
            deadline = time.monotonic() + 60
            while b"ready to receive" not in log.read_bytes():
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            headers = {"Content-Type": "application/x-protobuf", "Content-Encoding": "snappy"}
            _DIRECT.open(request.Request(f"http://{address}/api/v1/write", _write_request(series), headers)).close()
            yield f"http://{address}"
        finally:
            process.kill()


def _write_request(series):
    """Remote write's protocol buffer, as one Snappy literal."""
    message = b"".join(
        _field(
            1,
            b"".join(_field(1, _field(1, k.encode()) + _field(2, v.encode())) for k, v in sorted(labels.items()))
            + b"".join(_field(2, b"\x09" + struct.pack("<d", v) + b"\x10" + _varint(t * 1000)) for t, v in points),
        )
        for labels, points in series
    )
    return _varint(len(message)) + b"\xfc" + struct.pack("<I", len(message) - 1) + message


def _field(number, payload):
    return _varint(number << 3 | 2) + _varint(len(payload)) + payload


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


@contextmanager
def scripted(answer):
    """Yields its URL and the requests so far. `answer(handler)` gives the bytes to send back."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self)
            self.wfile.write(answer(self))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()


def reply(status, body="", *headers):
    return "\r\n".join([f"HTTP/1.0 {status} X", *headers, "", body]).encode()
