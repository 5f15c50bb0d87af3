import pytest

from support.dvpp import Dvpp


@pytest.fixture
def dvpp(toolkit):
    device = Dvpp(toolkit.prefix)
    yield device
    device.close()
