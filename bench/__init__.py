"""Times Jumar beside other inference engines. ./dev bench runs it."""

import os

import tools  # noqa: F401  (turns ONNX Runtime's telemetry off)

# NumPy's own threads would compete with the engine under test.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
