import gzip

import polars as pl
import pytest

from landpulse_ingest.formats.user_lists import read_user_ids
from landpulse_shared.errors import InputError

SAVED = {
    "lines": b"007\r\n\r\n auth0|17 \r\n",
    "header": b'\xef\xbb\xbf"User ID"\n"007"\n"auth0|17"\n',
    "commas": b"asked,userId\nMay,007\nJune,auth0|17\n",
    "semicolons": b"user_id;asked\n007;May\nauth0|17;June\n",
    "bars": b'user_id|asked\n007|May\n"auth0|17"|June\n',
    "unicode text": "user_id\tasked\r\n007\tMay\r\nauth0|17\tJune\r\n".encode("utf-16"),
    "compressed": gzip.compress(b"007\nauth0|17"),
    "json": b'{"user_id": "007"}\n{"user_id": "auth0|17"}\n',
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_list_gives_the_same_ids_however_it_is_saved(content, tmp_path):
    (file := tmp_path / "ids").write_bytes(content)
    assert read_user_ids(str(file)) == {"007", "auth0|17"}


def test_numbers_beside_a_gap_are_whole(tmp_path):
    pl.DataFrame({"user_id": [7.0, None, 17.0]}).write_parquet(file := tmp_path / "ids")
    assert read_user_ids(str(file)) == {"7", "17"}


@pytest.mark.parametrize("text", ["7;May\n17;June", "ann\tMay\nbob\tJune", "ann,bob,cy"])
def test_columns_that_do_not_say_which_has_the_ids_are_refused(text, tmp_path):
    (file := tmp_path / "ids").write_text(text)
    with pytest.raises(InputError, match="user_id"):
        read_user_ids(str(file))
