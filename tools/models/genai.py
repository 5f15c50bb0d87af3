"""SmolLM2 as ONNX Runtime GenAI's builder converts it."""

import subprocess
import sys
from pathlib import Path

from huggingface_hub.constants import HF_HUB_CACHE

from tools.files import MODELS, ROOT, ToolError
from tools.install import install, pins
from tools.models.llama import TRAINED


def built_smollm2(precision: str) -> Path:
    """The folder with model.onnx and the tokeniser, written on first use. `precision` is int4 or fp32."""
    folder = MODELS / f"smollm2-genai-{precision}"
    if not folder.exists():
        install([*pins(ROOT / "tools" / "requirements" / "slow.txt"), "onnxruntime-genai==0.18.0"])
        partial = folder.with_suffix(".part")
        options = ["-m", TRAINED, "-o", str(partial), "-p", precision, "-e", "cpu", "-c", HF_HUB_CACHE]
        command = [
            sys.executable,
            "-m",
            "onnxruntime_genai.models.builder",
            *options,
            "--extra_options",
            "hf_token=false",
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != 0:
            raise ToolError(f"the builder could not convert {TRAINED}: {result.stderr[-500:]}")
        partial.rename(folder)
    return folder
