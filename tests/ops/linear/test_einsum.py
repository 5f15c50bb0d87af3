"""Einsum, against NumPy."""

import numpy as np
import pytest

from support.node_case import NodeCase


def einsum(equation, *shapes, dtype="f4"):
    return NodeCase("Einsum", *shapes, dtype=dtype, equation=equation)


CASES = [
    einsum("bhid,bhjd->bhij", (2, 3, 4, 5), (2, 3, 6, 5)),
    einsum("bchw, bkc -> bkhw", (1, 3, 4, 5), (1, 2, 3)),
    einsum("ib,bA", (2, 3), (3, 4)),
    einsum("j...i", (2, 3, 4, 5)),
    einsum("a...b,...bc->c...a", (2, 3, 1, 4), (5, 4, 6)),
    einsum("ij,ij->i", (3, 1), (3, 4)),
    einsum("i,j->ji", (3,), (4,)),
    einsum(",ij->j", (), (3, 4)),
    einsum("ii", (4, 4)),
    einsum("ijiji,jk->ki", (2, 3, 2, 3, 2), (3, 4)),
    einsum("bn,anm,bm->ba", (2, 3), (4, 3, 5), (2, 5)),
    einsum("ab,cd,bc,de,xe,e->a", (2, 3), (4, 5), (3, 4), (5, 6), (7, 6), (6,)),
    einsum(",".join(["ij"] * 11) + "->j", *[(2, 3)] * 11),
    einsum("ij,jk", (2, 0), (0, 3)),
    einsum("iij->ji", (0, 0, 2)),
    *(einsum("ijk,jl->li", (2, 3, 4), (3, 5), dtype=dtype) for dtype in ("f8", "i1", "i4", "i8", "u2")),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_agrees_with_numpy(toolkit, tmp_path, case):
    expected = np.einsum(case.node.attribute[0].s.decode(), *case.inputs.values())
    case.check(toolkit, tmp_path, [np.asarray(expected)])


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (einsum("ij,jk", (2, 3)), "has 2 operands"),
        (einsum("ij", (2, 3, 4)), "does not fit"),
        (einsum("i...jk", (2, 3)), "does not fit"),
        (einsum("i.j", (2, 3)), "only letters"),
        (einsum("ij->k", (2, 3)), "label 'k'"),
        (einsum("ij->ii", (2, 3)), "label 'i'"),
        (einsum("ii", (1, 3)), "not square"),
        (einsum("ij,jk", (2, 3), (4, 5)), "sizes 3 and 4"),
    ],
    ids=str,
)
def test_refused(toolkit, tmp_path, case, cause):
    assert cause in case.error(toolkit, tmp_path)
