"""What has no rule is first broken down into operators that do."""

from typing import Any

import torch
from torch.nn import functional

from jumar.torch_backend._lowering import RULES

_PADDING_MASK = 1


def _encoder_layer(
    x: Any,
    width: int,
    heads: int,
    qkv_weight: Any,
    qkv_bias: Any,
    out_weight: Any,
    out_bias: Any,
    uses_gelu: bool,
    norm_first: bool,
    epsilon: float,
    *rest: Any,
) -> Any:
    """nn.TransformerEncoderLayer's fast path, which is one operator."""
    first_norm, second_norm, widening, narrowing = (rest[index : index + 2] for index in range(0, 8, 2))
    mask, mask_type = (*rest[8:], None, None)[:2]
    if mask is not None:
        mask = ~mask.bool()
        mask = mask[:, None, None] if mask_type == _PADDING_MASK else mask

    def attend(y: Any) -> Any:
        qkv = functional.linear(y, qkv_weight, qkv_bias).unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(*qkv.unbind(), mask)
        return functional.linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias)

    def feed_forward(y: Any) -> Any:
        activate = functional.gelu if uses_gelu else functional.relu
        return functional.linear(activate(functional.linear(y, *widening)), *narrowing)

    for block, norm in ((attend, first_norm), (feed_forward, second_norm)):
        if norm_first:
            x = x + block(torch.layer_norm(x, [width], *norm, epsilon))
        else:
            x = torch.layer_norm(x + block(x), [width], *norm, epsilon)
    return x


def decompositions() -> dict[Any, Any]:
    table = {op: parts for op, parts in torch._decomp.core_aten_decompositions().items() if op not in RULES}
    return {**table, torch.ops.aten._transformer_encoder_layer_fwd.default: _encoder_layer}
