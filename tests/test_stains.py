"""Stains are unmixed as scikit-image unmixes them, and serve as channels everywhere."""

import pickle

import dask.array as da
import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import color, data

import spectralcut as sc
from spectralcut.cli import main

IHC = data.immunohistochemistry()[:200, :260]
STANDARD = color.rgb_from_hed / np.linalg.norm(color.rgb_from_hed, axis=1, keepdims=True)
HEMATOXYLIN = np.array(sc.separate_stains(IHC, "hed")[..., 0])


def mix_stains(densities, vectors, noise=0):
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    rgb = 255 * 10 ** -(densities @ vectors)
    return np.random.default_rng(0).normal(rgb, noise).clip(0, 255).round().astype(np.uint8)


@pytest.mark.usefixtures("cpu_level")
@pytest.mark.parametrize(
    ("name", "indices"), [("he", [0, 1]), ("hdab", [0, 2]), ("hed", [0, 1, 2])]
)
def test_densities_equal_those_of_scikit_image(name, indices):
    vectors, image = STANDARD[indices], np.maximum(IHC, 1)
    basis = np.vstack([vectors, np.cross(*vectors[:2])])[:3]
    # scikit-image's logarithm has the base 10**6.
    expected = 6 * color.separate_stains(image, np.linalg.inv(basis))[..., : len(indices)]
    densities = sc.separate_stains(image, name)
    assert_allclose(densities, expected, atol=1e-4)
    assert densities.layout.channel_names == tuple(
        ("hematoxylin", "eosin", "dab")[i] for i in indices
    )
    assert_allclose(sc.separate_stains(image, 3 * vectors), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (IHC / 255, {}),
        (IHC.astype(">u2") * 257, {}),
        (IHC.astype(np.int64), {"threads": 3}),
        (IHC * 16.0, {"white": 4080}),
        (np.moveaxis(IHC, -1, 0), {"channel_axis": 0}),
    ],
)
def test_the_type_and_the_layout_do_not_matter(image, options):
    is_clipped = (IHC == 0).any(axis=-1)
    densities = np.asarray(sc.separate_stains(image, "hed", **options))
    assert_allclose(densities[~is_clipped, 0], HEMATOXYLIN[~is_clipped], atol=1e-4)


@pytest.mark.parametrize(
    ("second", "name"), [((0.22, 0.8, 0.56), "eosin"), ((0.35, 0.55, 0.7), "dab")]
)
def test_auto_recovers_stains_that_differ_from_the_standard(second, name):
    random = np.random.default_rng(1)
    expected = random.uniform(0.2, 0.8, (120, 120, 2)) * (random.random((120, 120, 2)) < 0.6)
    image = mix_stains(expected, np.array([(0.55, 0.75, 0.35), second]), noise=0.5)
    densities = sc.separate_stains(image)
    assert densities.layout.channel_names == ("hematoxylin", name)
    standard = sc.separate_stains(image, "he" if name == "eosin" else "hdab")
    assert np.abs(densities - expected).mean() < min(0.02, np.abs(standard - expected).mean() / 2)


@pytest.mark.parametrize("density", [0, 0.7])
def test_auto_takes_standard_vectors_without_a_second_stain(density):
    expected = np.zeros((80, 80, 2))
    expected[:40, :, 0] = density
    densities = sc.separate_stains(mix_stains(expected, STANDARD[:2], noise=1))
    assert_allclose(densities, expected, atol=0.07)


def test_spacing_and_invalid_pixels_are_kept():
    alpha = np.where(np.arange(260) < 9, 0, 255).astype(np.uint8)
    rgba = np.dstack([IHC, np.broadcast_to(alpha, IHC.shape[:2])])
    layout = sc.Layout(-1, rgb=True, alpha=True, spacing=(0.5, 0.25), unit="micrometer")
    densities = sc.separate_stains(sc.Picture(rgba, layout))
    assert (densities.layout.spacing, densities.layout.unit) == ((0.5, 0.25), "micrometer")
    assert_array_equal(np.isnan(densities).any(axis=-1), rgba[..., 3] == 0)


def test_a_lazy_image_gives_the_same_densities():
    image = np.tile(IHC, (3, 3, 1))  # large enough to be sampled
    lazy = sc.separate_stains(da.from_array(image, (250, 333, 1)))
    assert isinstance(lazy, da.Array)
    assert_array_equal(lazy.compute(), sc.separate_stains(image))


@pytest.mark.parametrize(
    ("image", "stains", "text"),
    [
        (IHC[..., 0], "he", "red, green and blue"),
        (IHC, "pas", "'auto', 'he'"),
        (IHC, [1, 2, 3], "shape"),
        (IHC, [[1, 2, 3]], "2 or 3"),
        (da.from_array(IHC), [[1, 2, 3], [2, 4, 6]], "independent"),
        (IHC, [[1, 2, 3], [0, 0, np.nan]], "finite"),
        (IHC.astype(float), "he", "white="),
    ],
)
def test_invalid_arguments_are_refused(image, stains, text):
    with pytest.raises(ValueError, match=text):
        sc.separate_stains(image, stains)


@pytest.mark.parametrize(
    "name", ["threshold", "binarize", "segment", "regions", "objects", "select"]
)
def test_every_operation_takes_a_stain_as_its_channel(name):
    options = {"select": {"inside": [(90, 90)]}, "objects": {"dark": False, "min_score": 0.2}}.get(
        name, {}
    )
    result = getattr(sc, name)(IHC, channel="hematoxylin", **options)
    assert_array_equal(result.labels, getattr(sc, name)(HEMATOXYLIN, **options).labels)
    if name == "objects":
        assert_allclose(result.table["intensity_mean-2"][0], IHC[result.labels == 1, 2].mean())


def test_a_real_channel_wins_and_other_images_have_no_stains():
    named = sc.Picture(IHC, sc.Layout(-1, channel_names=("a", "dab", "c")))
    assert_array_equal(
        sc.threshold(named, channel="dab").labels, sc.threshold(IHC, channel=1).labels
    )
    for image in named, IHC[..., 0]:
        with pytest.raises(ValueError, match="'eosin'"):
            sc.threshold(image, channel="eosin")


@pytest.mark.parametrize("operation", [sc.threshold, sc.segment])
@pytest.mark.parametrize("is_lazy", [False, True])
def test_a_fit_stores_its_stain_and_no_data_value(operation, is_lazy, tmp_path):
    image = IHC.copy()
    image[:10], image[10:20] = 0, 255  # white has the density 0, and is valid
    source = da.from_array(image, (70, 90, 3)) if is_lazy else image
    result = operation(source, 2, channel="dab", ignore=0)
    assert_array_equal(result.labels, operation(image, 2, channel="dab", ignore=0).labels)
    assert_array_equal(result.labels == sc.INVALID, ~image.any(axis=-1))
    result.save(tmp_path / "a.fit")
    for fit in pickle.loads(pickle.dumps(result)), sc.load(tmp_path / "a.fit"):
        assert_array_equal(fit.apply(source), result.labels)
    with pytest.raises(ValueError, match="needs an RGB image"):
        result.apply(image[..., 0])


@pytest.mark.parametrize("operation", ["threshold", "segment"])
def test_a_shared_fit_of_a_stain_applies_to_the_next_batch(operation, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(IHC).save("a.png")
    for arguments in (
        "-o first --shared --channel hematoxylin --classes 2",
        f"-o next --fit first/{operation}.fit",
    ):
        result = CliRunner().invoke(main, f"{operation} a.png --overlay {arguments}")
        assert result.exit_code == 0, result.output
    fit = sc.load(f"first/{operation}.fit")
    assert_array_equal(sc.read_labels("next/a.png"), fit.apply(HEMATOXYLIN))
    [item] = sc.batch("a.png", operation, fit=fit)
    if operation == "segment":
        assert item.result.embedding.shape[:2] == item.result.recluster(3).labels.shape
