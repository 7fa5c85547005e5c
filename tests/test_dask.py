"""Real worker processes on loopback, one of which dies in the middle of each job."""

import os

import dask.array as da
import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster, WorkerPlugin

import mixcode
from mixcode.zarr import Mixcode

FIELD = np.random.default_rng(0).normal(size=(48, 30, 40)).cumsum(0).cumsum(2).astype(np.float32)


@pytest.fixture(scope="module")
def client():
    mixcode.decompress_array(mixcode.compress_array(FIELD))  # so that the workers need not compile
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        yield c


@pytest.fixture
def death(client, tmp_path):
    """The first worker to start a third task exits on the spot, and leaves this file."""
    note = tmp_path / "died"

    class Dies(WorkerPlugin):
        started = 0

        def transition(self, key, start, finish, **details):
            self.started += finish == "executing"
            if self.started == 3:
                try:
                    note.touch(exist_ok=False)
                except FileExistsError:
                    return
                os._exit(1)

    client.register_plugin(Dies(), name="dies")
    return note


def test_an_executor_gives_the_serial_bytes(client, death, monkeypatch):
    monkeypatch.setattr(mixcode.models.ArrayModel, "block_size", FIELD.nbytes // 12)
    blob = mixcode.compress_array(FIELD, executor=client.get_executor(), threads=2)
    assert death.exists()
    assert len(mixcode.describe(blob).blocks) == 12
    assert blob == mixcode.compress_array(FIELD, threads=1)
    assert np.array_equal(mixcode.decompress_array(blob, executor=client.get_executor()), FIELD)


def test_a_dask_array_is_stored_as_the_serial_bytes(client, death, tmp_path):
    def create(name):
        layout = {"shape": FIELD.shape, "dtype": FIELD.dtype, "chunks": (4, 30, 40)}
        return zarr.create_array(
            tmp_path / name, **layout, serializer=Mixcode(0.01), compressors=None
        )

    def chunks(name):
        return [(tmp_path / name / f"c/{index}/0/0").read_bytes() for index in range(12)]

    create("serial")[:] = FIELD
    da.store(da.from_array(FIELD, chunks=(4, 30, 40)), create("cluster"), lock=False)
    assert death.exists()
    assert chunks("cluster") == chunks("serial")
    assert np.abs(da.from_zarr(tmp_path / "cluster").compute() - FIELD).max() <= 0.01
