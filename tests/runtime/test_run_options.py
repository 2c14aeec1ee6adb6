import pytest

import codesign
from codesign.core.errors import InputError


@pytest.mark.parametrize("name", ["camera", "scene", "solar"])
@pytest.mark.parametrize("value", [3, ["a", "b"]])
def test_an_option_that_takes_one_file_refuses_anything_else(name, value):
    with pytest.raises(InputError, match=f"^{name} cannot be "):
        codesign.simulate("t.h5", battery_wh=10, **{name: value})
