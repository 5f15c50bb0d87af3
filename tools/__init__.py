"""What ./dev runs: installing Python packages, writing models and linting C++."""

import os

# ONNX Runtime's wheels report their use to their maker unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
