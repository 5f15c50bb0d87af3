"""Jumar with oneDNN's kernels for every convolution, product and pool that they accept."""

import json
import subprocess

from bench.engines import jumar


class Runner(jumar.Runner):
    backend = "onednn"

    @staticmethod
    def version() -> str:
        report = subprocess.run([jumar.TOOLKIT / "bin" / "jumar", "doctor", "--json"], capture_output=True, text=True)
        (found,) = (entry for entry in json.loads(report.stdout)["backends"] if entry["name"] == "onednn")
        return str(found["version"] or "absent")
