import numpy as np

from landpulse_features.hashing import KeyIndex


def test_an_index_numbers_keys_as_a_dict_would_while_it_grows():
    random, index, numbers = np.random.default_rng(0), KeyIndex(numbered=True), {}
    pool = random.integers(2, 2**64, 20_000, dtype=np.uint64)
    for size in (0, 1, 900, 30_000, 5000):
        keys = random.choice(pool, size)
        expected = [(k not in numbers, numbers.setdefault(k, len(numbers))) for k in keys.tolist()]
        assert list(zip(*index.add(keys), strict=True)) == expected
    assert len(index) == len(numbers)
