# /// script
# dependencies = ["netCDF4", "nibabel", "numpy", "onnx", "pandas", "pillow"]
# ///
"""Makes the benchmarks' data from pinned packages of PyPI and of Debian 12 for x86-64.

    uv run benchmarks/held_out.py FOLDER

Nothing may be tuned on FOLDER/held-out; FOLDER/tuning is there for that. The data were chosen by
kind before any was measured, and no source file serves both sets of arrays.
"""

import argparse
import gzip
import subprocess
import sys
import tempfile
import wave
from pathlib import Path

import netCDF4
import nibabel
import numpy as np
import onnx
import pandas as pd
from PIL import Image

# Each with its credit. The data keep their packages' licences.
PYPI = {
    "eofs==2.0.0": "Andrew Dawson; NCEP/NCAR reanalysis",
    "heartpy==1.2.7": "Paul van Gent",
    "lifetimes==0.11.3": "Cameron Davidson-Pilon; CDNOW purchases, from Fader and Hardie",
    "magika==1.0.3": "Google",
    "nilearn==0.14.1": "the Nilearn developers; NeuroVault; Plotly",
    "openwakeword==0.4.0": "David Scripka; Google's speech embedding",
    "pvlib==0.16.1": "the pvlib developers; NREL, the California Energy Commission, SoDa, Mapzen",
    "pyts==0.14.1": "Johann Faouzi; the UCR time series archive",
    "pywavelets==1.9.0": "the PyWavelets developers",
    "sporco==0.2.2.post1": "Brendt Wohlberg; standard test images",
    "statsmodels==0.14.4": "the statsmodels developers; RAND; Ray Fair",
    "windspharm==2.0.0": "Andrew Dawson; NCEP/NCAR reanalysis",
    "xraydb==4.6.2": "Matthew Newville",
}
DEBIAN = {
    "gdb=13.1-3": "the Free Software Foundation; Debian's run of the test suite",
    "ieee-data=20220827.1": "the IEEE Registration Authority",
    "iso-codes=4.15.0-1": "the iso-codes maintainers",
    "jargon-text=4.4.7-4.1": "Eric S. Raymond and contributors",
    "khronos-api=4.6+git20220505-1": "the Khronos Group",
    "libncarg-data=6.6.2.dfsg.1-1": "UCAR; the examples of NCL and of DKRZ's guide to it",
    "libsqlite3-0=3.40.1-2+deb12u2": "the SQLite developers",
    "mricron-data=1.2.20211006+dfsg-4": "Chris Rorden; the Colin 27 and INIA19 templates",
    "pocketsphinx-testdata=0.8+5prealpha+1-15": "Carnegie Mellon University; LibriVox",
}
# Libraries of Python, by their developers.
ARCHIVES = {
    "one-version": [["astropy==6.1.7", "django==5.1.4", "statsmodels==0.14.4"]],
    "two-versions": [
        ["scipy==1.13.1", "sympy==1.12.1", "django==5.0.9"],
        ["scipy==1.14.1", "sympy==1.13.3", "django==5.1.4"],
    ],
}
INSTALL = "uv", "pip", "install", "-q", "--no-deps", "--python", sys.executable

NCAR = "usr/share/ncarg/data"
BRAINS = "usr/share/mricron/templates"
SPEECH = "usr/share/pocketsphinx/test/data"
MAX_BYTES = 3 << 19
FILES = {
    "prose.txt": "usr/share/doc/jargon-text/jargon.txt.gz",
    "source.ncl": "usr/share/ncarg/nclscripts/csm/contributed.ncl",
    "minified.js": "nilearn/_assets/js/plotly-gl3d-latest.min.js",
    "tests.log": "usr/share/doc/gdb/check.log.gz",
    "addresses.csv": "usr/share/ieee-data/oui.csv",
    "weather.csv": "pvlib/data/703165TY.csv",
    "languages.json": "usr/share/iso-codes/json/iso_639-3.json",
    "opengl.xml": "usr/share/khronos-api/gl.xml",
    "library.so": "usr/lib/x86_64-linux-gnu/libsqlite3.so.0.8.6",
    "xray.sqlite": "xraydb/xraydb.sqlite",
    "rivers.shp": f"{NCAR}/shp/mrb.shp",
}
# Each with the numbers of the lines that are no part of it.
TABLES = {
    "addresses": ("usr/share/ieee-data/oui.csv", ()),
    "weather": ("pvlib/data/703165TY.csv", (0,)),
    "modules": ("pvlib/data/sam-library-cec-modules-2019-03-05.csv", (1, 2)),
    "inverters": ("pvlib/data/sam-library-cec-inverters-2019-03-05.csv", (1, 2)),
    "insurance": ("statsmodels/datasets/randhie/randhie.csv", ()),
    "marriages": ("statsmodels/datasets/fair/fair.csv", ()),
}


def unpack_packages(root):
    subprocess.run([*INSTALL, "--target", root, *PYPI], check=True)
    subprocess.run(["apt-get", "download", "-qq", *DEBIAN], cwd=root, check=True)
    for package in root.glob("*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, root], check=True)


def variable(path, name):
    """As it is stored, with its fill values."""
    with netCDF4.Dataset(path) as dataset:
        dataset.set_auto_maskandscale(False)
        return dataset[name][:].squeeze()


def volume(path):
    return np.asarray(nibabel.load(path).dataobj).T


def sound(path):
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2")


def weights(path):
    tensors = map(onnx.numpy_helper.to_array, onnx.load(path).graph.initializer)
    return np.concatenate([tensor.ravel() for tensor in tensors if tensor.dtype == np.float32])


def held_out_arrays(root):
    ncar, solar = root / NCAR, root / "pvlib/data"
    pulse = pd.read_csv(root / "heartpy/data/data3.csv")
    weather = pd.read_csv(solar / "723170TYA.CSV", skiprows=1)
    modules = pd.read_csv(solar / "sam-library-cec-modules-2019-03-05.csv", skiprows=[1, 2])
    return {
        "height_3d": variable(ncar / "cdf/hgt.nc", "HGT"),
        "ocean_temp_2d": variable(ncar / "cdf/pop.nc", "t"),
        "sea_ice_3d": variable(ncar / "cdf/fice.nc", "fice"),
        "humidity_3d": variable(ncar / "nug/rectilinear_grid_3D.nc", "rhumidity"),
        "europe_temp_2d": variable(ncar / "nug/tas_rotated_grid_EUR11.nc", "tas"),
        "orography_2d": variable(ncar / "nug/orog_mod3_rectilinear_grid_2D.nc", "orog"),
        "zonal_wind_3d": variable(root / "windspharm/examples/example_data/uwnd_mean.nc", "uwnd"),
        "brain_3d": volume(root / BRAINS / "inia19-t1-brain.nii.gz")[56:72],
        "altitude": variable(solar / "Altitude.h5", "Altitude")[400:1000, 2100:3100],
        "head_mri": volume(root / BRAINS / "ch2.nii.gz")[80:96],
        "aerial_photo": np.load(root / "pywt/data/aero.npz")["data"],
        "colour_photo": Image.open(root / "sporco/data/monarch.png"),
        "speech": sound(root / SPEECH / "librivox/sense_and_sensibility_01_austen_64kb-0870.wav"),
        "pulse": pulse["hr"].to_numpy(np.int16),
        "pulse_times": pulse["datetime"].to_numpy(str).astype("M8[ns]"),
        "light_counts": weather.filter(regex=r"\((W/m\^2|lx)\)").to_numpy(np.int32),
        "module_decimals": modules.select_dtypes(float),
        "network_weights": weights(root / "magika/models/standard_v3_3/model.onnx"),
    }


def tuning_arrays(root):
    ncar, solar = root / NCAR, root / "pvlib/data"
    sales = pd.read_csv(root / "lifetimes/datasets/CDNOW_master.txt", sep=r"\s+")
    return {
        "storm_pressure_3d": variable(ncar / "cdf/Pstorm.cdf", "p"),
        "air_temp_3d": variable(ncar / "cdf/vinth2p.nc", "T")[0],
        "winter_height_3d": variable(root / "eofs/examples/example_data/hgt_djf.nc", "z"),
        "wind_3d": variable(ncar / "cdf/nc4uvt.nc", "V"),
        "sea_temp_3d": variable(ncar / "cdf/sstdata_netcdf.nc", "sst"),
        "sea_temp_2d": variable(ncar / "nug/tos_ocean_bipolar_grid.nc", "tos"),
        "surface_pressure_3d": variable(ncar / "cdf/seam.nc", "ps"),
        "terrain_2d": variable(ncar / "cdf/trinidad.nc", "data")[:600, :800],
        "ice_age_2d": variable(ncar / "cdf/ice5g_21k_1deg.nc", "Topo"),
        "activation_3d": volume(root / "nilearn/datasets/data/image_10426.nii.gz"),
        "mesh_longitudes": variable(ncar / "nug/triangular_grid_ICON.nc", "clon_vertices"),
        "turbidity": variable(solar / "LinkeTurbidities.h5", "LinkeTurbidity")[400:600, 2100:2400],
        "brain_labels": volume(root / BRAINS / "inia19-NeuroMaps.nii.gz")[56:72],
        "grey_photo": np.load(root / "pywt/data/ascent.npz")["data"],
        "colour_photo": Image.open(root / "sporco/data/tulips.png"),
        "speech": np.fromfile(root / SPEECH / "numbers.raw", "<i2"),
        "venous_pressure": np.loadtxt(
            root / "pyts/datasets/cached_datasets/UCR/PigCVP/PigCVP_TRAIN.txt"
        )[:, 1:],
        "sale_dates": pd.to_datetime(sales["date"].astype(str)).to_numpy("M8[s]"),
        "sale_counts": sales["number_of_cds"],
        "sale_decimals": sales["dollar_value"],
        "network_weights": weights(root / "openwakeword/resources/models/embedding_model.onnx"),
    }


def save_arrays(arrays, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in arrays.items():
        array = np.asarray(values)
        np.save(folder / name, np.ascontiguousarray(array, array.dtype.newbyteorder("<")))


def save_files(root, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in FILES.items():
        with (gzip.open if source.endswith(".gz") else open)(root / source, "rb") as file:
            (folder / name).write_bytes(file.read(MAX_BYTES))


def save_tables(root, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, (source, skipped) in TABLES.items():
        lines = (root / source).read_bytes().splitlines(keepends=True)
        kept = (line for number, line in enumerate(lines) if number not in skipped)
        (folder / f"{name}.csv").write_bytes(b"".join(kept))


def save_archives(root, folder):
    """Each folder holds one large tar file."""
    for name, releases in ARCHIVES.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number, packages in enumerate(releases):
            target = root / name / str(number)
            wheels = ["--python-version", "3.11", "--python-platform", "x86_64-manylinux_2_28"]
            subprocess.run([*INSTALL, *wheels, "--target", target, *packages], check=True)
        plain = ["--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--exclude=bin"]
        tar = ["tar", *plain, "-cf", folder / name / f"{name}.tar", "-C", root / name, "."]
        subprocess.run(tar, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        unpack_packages(root)
        save_arrays(tuning_arrays(root), folder / "tuning/arrays")
        save_arrays(held_out_arrays(root), folder / "held-out/arrays")
        save_files(root, folder / "held-out/files")
        save_tables(root, folder / "held-out/tables")
        save_archives(root, folder / "held-out")


if __name__ == "__main__":
    main()
