"""A Dask DataFrame goes to a folder of mixcode tables and back, on a local cluster."""

import tempfile
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import mixcode


def write_partition(frame, path):
    path.write_bytes(mixcode.compress_table(frame, threads=1))


def read_partition(path, columns=None):
    """Dask passes `columns` when a query needs only some."""
    return mixcode.decompress_table(path, columns, threads=1).to_pandas()


def to_folder(frame, folder):
    parts = enumerate(frame.to_delayed())
    dask.compute(
        *(dask.delayed(write_partition)(part, folder / f"{n:05}.mix") for n, part in parts)
    )


def from_folder(folder):
    return dd.from_map(read_partition, sorted(folder.glob("*.mix")))


if __name__ == "__main__":
    shop = np.random.default_rng(0).integers(0, 50, 20_000)
    sales = pd.DataFrame({"shop": shop, "region": pd.Categorical(shop // 10), "price": shop / 4})
    with (
        tempfile.TemporaryDirectory() as name,
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster),
    ):
        to_folder(dd.from_pandas(sales, npartitions=4), Path(name))
        pd.testing.assert_frame_equal(from_folder(Path(name)).compute(), sales)
        assert from_folder(Path(name))["price"].sum().compute() == sales["price"].sum()
        size = sum(path.stat().st_size for path in Path(name).iterdir())
    print(f"{8 * size / len(sales):.1f} bits a row")
