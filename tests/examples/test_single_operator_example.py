"""examples/single_operator, built and run as its README says."""

import numpy as np

from support.programs import in_toolkit_shell


def test_the_example(toolkit, tmp_path, pytestconfig):
    source = pytestconfig.rootpath / "examples" / "single_operator"
    in_toolkit_shell(
        toolkit, "cmake", "-S", source, "-B", tmp_path, "-DCMAKE_CXX_FLAGS=-Wall -Wextra -pedantic -Werror"
    )
    in_toolkit_shell(toolkit, "cmake", "--build", tmp_path)
    toolkit.atc(f"--singleop={source / 'op_list.json'}", f"--output={tmp_path / 'op_models'}")

    samples = np.array([[1, 0, 2, -1], [0, 3, -1, 1]])
    powers = np.exp(samples @ np.array([[0.5, -1, 0, 1], [0, 0.5, 0.25, 0], [1, 0, 0.5, -0.5]]).T)
    expected = [
        f"sample {index} is of class {row.argmax()}, with probability {row.max() / row.sum():.4f}"
        for index, row in enumerate(powers)
    ]
    assert all(line in (source / "README.md").read_text() for line in expected)
    for strict in "0", "1":
        result = in_toolkit_shell(
            toolkit, tmp_path / "single_operator", tmp_path / "op_models", env={"JUMAR_STRICT": strict}
        )
        assert (result.stdout.splitlines(), result.stderr) == (expected, "")
