import pytest

from support.single_op import Device


@pytest.fixture(scope="module")
def device(toolkit, tmp_path_factory):
    device = Device(toolkit.prefix, toolkit.journal and tmp_path_factory.mktemp("calls"))
    yield device
    device.close()
