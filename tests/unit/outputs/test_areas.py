"""Tables of sites as people save them."""

import pytest

from landpulse import InputError
from landpulse.maps.summaries.areas import Areas


def read(tmp_path, *lines):
    (path := tmp_path / "sites.csv").write_text(
        "\n".join(["Store name;lat;lon;radius;rent", *lines])
    )
    return Areas.read(path, {})


def test_money_grouped_digits_and_blank_lines_are_read_as_meant(tmp_path):
    areas = read(tmp_path, "Mühle;50,1;10,2;1 500;12.500,5 €", "   ", ";50,2;10,2;250,5;n/a")
    assert areas.names() == ["Mühle", "Site 2"] and areas.radii() == [1500, 250.5]
    assert areas.numbers(["Rent"]) == {"rent": [12500.5, None]}


@pytest.mark.parametrize("radius", ["1,500", "1.500", "far", "-5"])
def test_a_radius_that_is_unclear_is_refused(tmp_path, radius):
    with pytest.raises(InputError, match=f"row 1 has '{radius}' for radius"):
        read(tmp_path, f"A;50.1;10.2;{radius};1").radii()
