"""Jumar with the permission to multiply in bfloat16."""

from bench.engines import jumar


class Runner(jumar.Runner):
    atc_flags = ("--precision_mode=allow_fp32_to_bf16",)
