"""Small images and directories for the tests of batches."""

import csv
import io

import numpy as np
import rasterio
import tifffile
import zarr
from PIL import Image, PngImagePlugin

import spectralcut as sc


def draw_bands(seed=0, shape=(40, 56), levels=(40, 200), dtype=np.uint8):
    """Draw noisy vertical bands whose first border depends on `seed`."""
    position = np.linspace(0, 1, shape[-1], endpoint=False) ** (1 + seed % 5 / 5)
    bands = np.asarray(levels, float)[(position * len(levels)).astype(int)]
    return (bands + np.random.default_rng(seed).normal(0, 4, shape)).astype(dtype)


def save_image(path, pixels=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(draw_bands() if pixels is None else pixels).save(path)
    return path


def save_images(directory, count):
    return [save_image(directory / f"{index}.png", draw_bands(index)) for index in range(count)]


def read_stored_labels(path):
    """Read the values of a label file with an independent library."""
    if path.suffix == ".tif":
        return tifffile.imread(path)
    if path.suffix == ".zarr":
        node = zarr.open(path, mode="r")
        return (node if isinstance(node, zarr.Array) else node["0"])[...]
    with Image.open(path) as image:
        return np.array(image)


def read_report(output_directory):
    with (output_directory / "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def list_file_names(directory):
    """Return the relative path of every file below `directory`, hidden ones too."""
    return sorted(p.relative_to(directory).as_posix() for p in directory.rglob("*") if p.is_file())


def run_single(inputs, output_directory, operation="threshold", **options):
    [item] = sc.batch(inputs, operation, output_directory, **options)
    assert item.error is None, item.message
    return item


def save_geotiff(path, bands, valid=None, overviews=(), tags=None, **options):
    """Write a GeoTIFF with 30 m pixels through GDAL."""
    bands = bands.reshape(-1, *bands.shape[-2:])
    count, height, width = bands.shape
    georeference = {"crs": "EPSG:25832", "transform": rasterio.Affine(30, 0, 4e5, 0, -30, 6e6)}
    size = {"width": width, "height": height, "count": count, "dtype": bands.dtype}
    with rasterio.open(path, "w", **{"driver": "GTiff", **size, **georeference, **options}) as file:
        file.write(bands)
        file.update_tags(**tags or {})
        if valid is not None:
            file.write_mask(valid)
        if overviews:
            file.build_overviews(overviews)
    return path


def save_ngff(path, pixels, axes="zyx", scale=None, units=None, version=3, **multiscale):
    """Write an OME-Zarr image with a second level of half the height and width."""
    types = {"t": "time", "time": "time", "c": "channel"}
    axes = [{"name": name, "type": types.get(name, "space")} for name in axes]
    for axis, unit in zip(axes, units or ["micrometer"] * len(axes), strict=True):
        if axis["type"] == "space":
            axis["unit"] = unit
    *others, y, x = scale or [1] * len(axes)
    datasets = [
        {"path": f"s{n}", "coordinateTransformations": [{"type": "scale", "scale": sizes}]}
        for n, sizes in enumerate([[*others, y, x], [*others, 2 * y, 2 * x]])
    ]
    ome = {"multiscales": [{"axes": axes, "datasets": datasets, **multiscale}]}
    attributes = {"ome": {"version": "0.5", **ome}} if version == 3 else ome
    group = zarr.create_group(path, attributes=attributes, zarr_format=version)
    group.create_array("s0", data=pixels)
    group.create_array("s1", data=pixels[..., ::2, ::2])
    return path


def edit_labels(path, keep_provenance):
    """Set a corner of a label image to 1, as a user would in an image editor."""
    if path.suffix == ".zarr":
        zarr.open(path, mode="r+")[:6, :6] = 1
        return
    with Image.open(path) as image:
        image.paste(1, (0, 0, 6, 6))
        png_info = PngImagePlugin.PngInfo()
        png_info.add_text("Software", image.info.get("Software", ""))
        edited = io.BytesIO()
        (image if keep_provenance else image.copy()).save(
            edited, image.format, pnginfo=png_info if keep_provenance else None
        )
    path.write_bytes(edited.getvalue())


def draw_cells(count, shape=(64, 200)):
    """Draw `count` bright disks of increasing size in a row, on a noisy background."""
    y, x = np.indices(shape)
    image = np.random.default_rng(count).normal(30, 3, shape)
    for number in range(count):
        image[np.hypot(y - 32, x - 22 - 38 * number) < 9 + number] += 150
    return image.astype(np.uint8)


def save_plate(directory, counts=(3, 0, 2)):
    for index, count in enumerate(counts):
        save_image(directory / f"{index}.png", draw_cells(count))
    return directory


def read_objects(output_directory, name="objects.csv"):
    with (output_directory / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
