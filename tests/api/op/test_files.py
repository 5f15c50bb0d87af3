"""atc --singleop, and what programs do with its files."""

import ctypes
import json

import numpy as np
import pytest

from support import assert_close
from support.single_op import AclError, in_new_process


def tensor(kind, *shape, **more):
    return {"type": kind, "format": "ND", "shape": shape} | more


def entry(op, inputs, outputs, **attributes):
    attr = [{"name": name, "type": kind, "value": value} for name, (kind, value) in attributes.items()]
    return {"op": op, "input_desc": inputs, "output_desc": outputs, "attr": attr}


ROW, HALVES = tensor("float", 4), tensor("half", 2, 2)
OMITTED = {"type": "UNDEFINED", "format": "RESERVED", "shape": []}
ENTRIES = [
    entry("Muls", [ROW], [ROW], value=("float", 3)),
    entry("Neg", [tensor("float", -1, 2, shape_range=[[2, 5]])], [tensor("float", -1, 2)]),
    entry(
        "ArgMaxV2",
        [ROW, tensor("int32", 1, is_const=True, const_value=[0])],
        [tensor("int32", 1)],
        dtype=("data_type", "DT_INT32"),
    ),
    entry("GEMM", [HALVES] * 3 + [tensor("float16")] * 2, [HALVES], transpose_a=("bool", False)),
    entry("MatMulV2", [HALVES, HALVES, OMITTED, OMITTED], [HALVES]),
    entry("PadD", [ROW], [tensor("float", 5)], paddings=("list_list_int", [[0, 1]])),
    entry("Transpose", [HALVES, tensor("int32", 2)], [HALVES]),
]


def convert(toolkit, folder, text, status=0):
    (folder / "list.json").write_text(text)
    return toolkit.atc(
        "--singleop=list.json", "--output=ops/算子", "--soc_version=Ascend310", cwd=folder, status=status
    )


@pytest.fixture(scope="module")
def folder(toolkit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("single ops")
    assert "ATC run success" in convert(toolkit, folder, "\ufeff" + json.dumps(ENTRIES)).stdout
    return folder / "ops"


def test_each_entry_has_a_file(folder):
    names = sorted(path.name for path in folder.glob("*/*"))
    assert len(names) == len(ENTRIES)
    assert names[:2] == ["0_Muls_0_2_4_0_2_4.om", "1_Neg_0_2_-1_2_0_2_-1_2.om"]


def test_a_file_with_all_it_needs_is_a_model(toolkit, folder):
    x = np.arange(4, dtype="f4")
    assert_close(toolkit.run(next(folder.glob("*/0_Muls*")), {"input0": x})[0], 3 * x)
    assert "ascend.Neg" in toolkit.jumar("inspect", next(folder.glob("*/1_Neg*")), status=1).stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[{", "not valid JSON"),
        ("[" * 100000, "nested too deeply"),
        ({"op": "Neg"}, "must hold a list of operators"),
        ([{"input_desc": []}], "entry 0: 'op' is missing"),
        ([{"op": "Neg", "inputs": []}], "the key 'inputs' is not supported"),
        ([entry("Neg", [tensor("float", 1.5)], [ROW])], "input_desc[0]: 'shape' has 1.5 in place of an integer"),
        ([entry("Neg", [tensor("float", -3)], [ROW])], "input_desc[0]"),
        ([entry("Neg", [ROW], [tensor("complex64", 4)])], 'output_desc[0]: the type "complex64" is not supported'),
        ([entry("Neg", [ROW | {"format": "CHWN"}], [ROW])], 'the format "CHWN" is not supported'),
        ([entry("Neg", [ROW | {"is_const": True, "const_value": [1]}], [ROW])], "must be a list of 4 values"),
        ([entry("Neg", [tensor("float", -1, shape_range=[[3, 2]])], [ROW])], "[3,2] is not a range"),
        ([entry("Muls", [ROW], [ROW], value=("double", 3))], "attr[0]: the type 'double' is none of"),
        ([entry("Muls", [tensor("float", -2)], [ROW])], "attribute 'value' is missing"),
        ([entry("Neg", [ROW], [HALVES])], "output 0 is float32[4], not as described"),
    ],
    ids=range(14),
)
def test_a_faulty_list(toolkit, tmp_path, content, cause):
    message = convert(toolkit, tmp_path, content if isinstance(content, str) else json.dumps(content), status=1).stderr
    assert "'list.json'" in message and cause in message


def test_all_faults_are_listed_and_nothing_is_written(toolkit, tmp_path):
    entries = [entry("First", [ROW], [ROW]), ENTRIES[0], entry("Third", [ROW], [ROW])]
    message = convert(toolkit, tmp_path, json.dumps(entries), status=1).stderr
    assert "entry 0: First" in message and "entry 2: Third" in message and "--plugin" in message
    assert not (tmp_path / "ops").exists()


def test_loading(device, folder, tmp_path, capfd):
    content = next(folder.glob("*/0_Muls*")).read_bytes()
    device.call("aclopLoad", content, ctypes.c_size_t(len(content)))
    with pytest.raises(AclError, match="cut short"):
        device.call("aclopLoad", content, ctypes.c_size_t(100))
    with pytest.raises(AclError, match=r"cannot read the folder .*absent"):
        device.call("aclopSetModelDir", bytes(tmp_path / "absent"))
    (tmp_path / "theirs.om").write_bytes(b"IMOD" + bytes(300))
    device.call("aclopSetModelDir", bytes(tmp_path))
    assert "passing over 'theirs.om'" in capfd.readouterr().err


CALLS = """
    def attempt(op, inputs, outputs, **attributes):
        try:
            device.run(op, inputs, outputs, **attributes)
            print(0)
        except AclError as error:
            print(error.status)

    row, square, zero = np.ones(4, "f4"), np.ones((2, 2), "f2"), Operand(np.zeros(1, "i4"), place="constant")
    attempt("Abs", [row], [row])
    device.call("aclopSetModelDir", os.environb[b"FOLDER"])
    attempt("Abs", [row], [row])
    descs = array_of(Pointer, [device.describe(Operand(row, dims=[-2]))])
    device.call("aclopCompile", b"Abs", 1, descs, 1, descs, None, 0, 0, None)
    attempt("Abs", [row], [row])

    attempt("Muls", [row], [row], value=3.0)
    attempt("Muls", [row[:3]], [row[:3]], value=3.0)
    attempt("Muls", [row], [row.astype("f2")], value=3.0)
    attempt("Muls", [row], [row], value=2.0)
    for rows in 1, 2, 5, 6:
        attempt("Neg", [np.ones((rows, 2), "f4")], [np.ones((rows, 2), "f4")])
    attempt("ArgMaxV2", [row, zero], [zero.array], dtype=np.dtype("i4"))
    attempt("MatMulV2", [square, square], [square])
    attempt("PadD", [row], [np.ones(5, "f4")], paddings=[[0, 1]])
    attempt("Transpose", [square, np.array([1, 0], "i4")], [square])
    for size in 2, 3:
        print(device.library.aclblasCreateHandleForHgemm(0, 0, 0, size, 2, 2, 0, ctypes.byref(Pointer())))
"""


def test_only_strict_mode_refuses_what_a_chip_would(toolkit, folder):
    absent, inputs, outputs, attributes = 100024, 100021, 100022, 100023
    expected = [0, absent, 0, 0, inputs, outputs, attributes, inputs, 0, 0, inputs, 0, 0, 0, 0, 0, inputs]
    strict = in_new_process(toolkit.prefix, CALLS, {"FOLDER": str(folder), "JUMAR_STRICT": "1"})
    assert list(map(int, strict.stdout.split())) == expected
    assert "warning" in strict.stderr.splitlines()[0] and "atc --singleop" in strict.stderr.splitlines()[0]
    assert "its inputs differ from those of Muls(float32[4])" in strict.stderr

    normal = in_new_process(toolkit.prefix, CALLS, {"FOLDER": str(folder), "JUMAR_STRICT": "0"})
    assert (normal.stdout.split(), normal.stderr) == (["0"] * len(expected), "")
