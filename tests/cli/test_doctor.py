"""jumar doctor."""

import json
import os
import platform
from pathlib import Path

from support.backends import doctor_report


def test_reports_the_machine_and_checks_each_back_end(toolkit):
    report = doctor_report(toolkit)
    assert 1 <= report["cores"] <= len(os.sched_getaffinity(0))
    if platform.machine() == "x86_64":
        cpuinfo = Path("/proc/cpuinfo").read_text()
        assert report["cpu"].partition(" (family")[0] in cpuinfo
        assert ("avx2" in report["isas"]) == (" avx2 " in cpuinfo)
    assert (report["peak_gflop_per_s"] > 0 and report["memory_gb_per_s"] > 0) or report["isa"] == "scalar"

    assert [backend["name"] for backend in report["backends"]] == ["reference", "cpu", "onednn", "arm_compute", "cuda"]
    for backend in report["backends"][1:]:
        if backend["status"] == "absent":
            assert backend["reason"] and not backend["kernels"]
        else:
            # Not zero, since the reference computes in double precision.
            assert backend["status"] == "ok" and backend["version"] and 0 < backend["error"] < 1e-5
            assert backend["kernels"] and "reference" not in backend["kernels"]


def test_shows_the_settings_in_force(toolkit):
    text = toolkit.jumar("doctor", env={"JUMAR_THREADS": "3", "JUMAR_ISA": "scalar"}).stdout
    assert "using 3 threads" in text and "using scalar" in text and "needs SIMD" in text


def test_still_reports_when_the_preferred_back_end_is_wrong(toolkit):
    absent = [backend["name"] for backend in doctor_report(toolkit)["backends"][2:4] if not backend["version"]]
    for name in ["cuda", *absent[:1]]:
        report = json.loads(toolkit.jumar("doctor", "--json", env={"JUMAR_BACKEND": name}, status=1).stdout)
        assert f"JUMAR_BACKEND is '{name}', but" in report["backend_trouble"]
        assert report["backends"][0]["status"] == "ok"
