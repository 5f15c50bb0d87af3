"""A Llama of 135M weights, as PyTorch exports it in float32 with its cache as inputs and outputs."""

from pathlib import Path
from typing import Any

TRAINED = "HuggingFaceTB/SmolLM2-135M-Instruct"
LAYERS, KEY_HEADS, HEAD_SIZE = 30, 3, 64
CACHE_NAMES = [f"{part}{layer}" for layer in range(LAYERS) for part in ("keys", "values")]


def export_llama(path: Path, is_trained: bool) -> None:
    """With SmolLM2's weights, which were published in bfloat16, or with seeded ones that need all 32 bits."""
    import torch
    import transformers

    config = transformers.LlamaConfig(
        vocab_size=49152,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=LAYERS,
        num_attention_heads=9,
        num_key_value_heads=KEY_HEADS,
        tie_word_embeddings=True,
    )

    class Decoder(torch.nn.Module):  # type: ignore[misc, unused-ignore]
        def __init__(self) -> None:
            super().__init__()
            llama = transformers.LlamaForCausalLM
            self.model = llama.from_pretrained(TRAINED, dtype=torch.float32) if is_trained else llama(config)

        def forward(self, tokens: Any, mask: Any, past: list[Any]) -> list[Any]:
            cache = transformers.DynamicCache(config=config)
            for layer in range(LAYERS):
                cache.update(past[2 * layer], past[2 * layer + 1], layer)
            logits = self.model(input_ids=tokens, attention_mask=mask, past_key_values=cache).logits
            return [logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))]

    torch.manual_seed(0)
    past = [torch.zeros(1, KEY_HEADS, 5, HEAD_SIZE) for _ in CACHE_NAMES]
    free = torch.export.Dim.DYNAMIC
    torch.onnx.export(
        Decoder().eval(),
        (torch.ones(1, 2, dtype=torch.int64), torch.ones(1, 7, dtype=torch.int64), past),
        path,
        input_names=["tokens", "mask", *CACHE_NAMES],
        dynamic_shapes=({1: free}, {1: free}, [{2: free}] * len(past)),
        external_data=False,
        verbose=False,
    )
