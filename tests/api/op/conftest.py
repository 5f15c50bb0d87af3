import pytest

from support.single_op import Device


@pytest.fixture(scope="module")
def device(toolkit):
    device = Device(toolkit.prefix)
    yield device
    device.close()
