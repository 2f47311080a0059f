import numpy as np
import pytest

from landpulse_shared.errors import InputError
from landpulse_shared.model_files import pack_model, unpack_model

MODEL = pack_model("topics", {"radius": 500}, {"words": np.eye(2)})


def test_a_model_comes_back_whole():
    facts, arrays = unpack_model("topics", MODEL)
    assert facts == {"radius": 500}
    assert (arrays["words"] == np.eye(2)).all()


@pytest.mark.parametrize(
    "kind, data", [("land_use", MODEL), ("topics", MODEL[:-30]), ("topics", b"")]
)
def test_anything_else_is_refused(kind, data):
    with pytest.raises(InputError):
        unpack_model(kind, data)


def test_nothing_is_pickled():
    with pytest.raises(ValueError, match="pickle"):
        pack_model("topics", {}, {"words": np.array([print], dtype=object)})
