import numpy as np

from mixcode import Encoder
from mixcode.container.format.header import Header
from mixcode.container.pipeline.progress import Progress
from mixcode.models import Coin


def test_progress_advances_within_a_block():
    progress, encoder = Progress(), Encoder()
    progress.add(5000, 1000)
    header = Header(4000, bits=True)
    progress.watch(header, encoder)
    encoder.write(np.arange(8000) % 2, Coin(0.5))
    plain, packed = progress.sizes()
    progress.forget(header)
    assert plain == 6000 and 1984 <= packed <= 2000
    assert progress.sizes() == (5000, 1000)
