import zlib

import numpy as np
import pytest

from liverus.io.binary import inflated_blocks


@pytest.mark.parametrize(("count", "size"), [(1, 10), (100, 9_000), (3, 600_000)])
def test_compressed_blocks_are_read_in_any_order(tmp_path, count, size):
    rng = np.random.default_rng(0)
    blocks = rng.integers(0, 40, (count, size), np.uint8)
    (tmp_path / "data").write_bytes(b"head" + zlib.compress(blocks.tobytes(), 1))
    read = inflated_blocks(tmp_path / "data", 4, size, count)
    for index in [*rng.permutation(count).tolist(), *range(count), count - 1]:
        assert read(index) == blocks[index].tobytes()


def test_a_stream_that_is_cut_short_gives_no_block(tmp_path):
    packed = zlib.compress(np.random.default_rng(0).bytes(4000))
    (tmp_path / "data").write_bytes(packed[:2500])
    with pytest.raises(EOFError):
        inflated_blocks(tmp_path / "data", 0, 1000, 4)(3)
