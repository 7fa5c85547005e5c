import numpy as np

from mixcode import kernel, lanes


@kernel
def move(source, offsets, target):
    near = lanes.gather_around(source, 5, offsets, 1, 4)
    far = lanes.gather(source, lanes.load(offsets, 1, 4) + 6)
    lanes.scatter(target, lanes.load(offsets, 0, 4) + 3, lanes.with_lane(near + far, 2, -1))


def test_lanes_come_from_and_go_to_their_indices():
    source, target = np.arange(10.0) ** 2, np.zeros(6)
    move(source, np.array([2, -3, 0, -3, 1]), target)
    assert target.tolist() == [36 + 49, 0, 0, -1, 0, 4 + 9]  # of two at one index, the later stays
