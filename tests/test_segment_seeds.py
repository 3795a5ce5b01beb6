"""Classes from strokes, and the means of classes."""

import pickle

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import spectralcut as sc
from reference import supervised

NUMBERS = np.array([200, 3, 9], np.uint8)


def draw_scene(shape=(96, 120), noise=12.0, seed=0, channels=()):
    """Return an image of blobs of three classes, its true labels, and a few strokes."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=shape), 5)
    classes = np.digitize(field, np.quantile(field, [0.3, 0.7]))
    intensities = rng.uniform(30, 220, (3, *channels)) if channels else np.array([60, 120, 180])
    image = intensities[classes] + rng.normal(0, noise, shape + channels)
    strokes = np.zeros(shape, np.uint8)
    lines = np.s_[..., 10::30, :] if len(shape) > 1 else np.s_[::2]
    strokes[lines] = NUMBERS[classes][lines]
    return image.clip(0, 255).astype(np.uint8), NUMBERS[classes], strokes


def draw_stripes():
    """Two textures with the same histogram."""
    y, x = np.indices((128, 192))
    image = 128 + 60 * np.sin(1.3 * np.where(x < 96, x, y))
    strokes = np.zeros(image.shape, np.uint8)
    strokes[20:110, 40:43], strokes[20:110, 150:153] = 1, 2
    noise = np.random.default_rng(0).normal(0, 15, image.shape)
    return (image + noise).astype(np.float32), 1 + (x >= 96), strokes


@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_the_reference(seed):
    image, truth, _ = draw_scene((67, 81), noise=6, seed=seed)
    strokes, rng = np.zeros_like(truth), np.random.default_rng(seed)
    for number in NUMBERS:
        strokes.flat[rng.choice(np.flatnonzero(truth == number), 8, replace=False)] = number
    result = sc.segment(image, seeds=strokes)
    np.testing.assert_allclose(
        result.embedding, supervised.compute_scores(image / 1, strokes), atol=0.01
    )
    assert np.array_equal(result.labels, result.numbers[result.embedding.argmax(axis=-1)])


@pytest.mark.parametrize(
    ("shape", "channels", "options"),
    [
        ((96, 120), (), {}),
        ((96, 120), (3,), {}),
        ((96, 120), (2,), {"channel_axis": -1}),
        ((64, 64), (40,), {"channel_axis": -1}),
        ((24, 48, 48), (), {}),
        ((12, 48, 48), (2,), {"channel_axis": -1, "spacing": (3, 1, 1)}),
        ((900,), (), {}),
    ],
)
def test_labels_keep_the_numbers_of_the_strokes(shape, channels, options):
    image, truth, strokes = draw_scene(shape, channels=channels)
    result = sc.segment(image, seeds=strokes, **options)
    assert (result.labels == truth).mean() > 0.95
    assert result.numbers.tolist() == [3, 9, 200]
    assert result.counts.tolist() == [(result.labels == n).sum() for n in result.numbers]
    means = [image[result.labels == n].mean(axis=0) for n in result.numbers]
    np.testing.assert_allclose(result.means, np.reshape(means, (3, -1)))
    assert np.array_equal(result.apply(image, threads=3), result.labels)
    serial = sc.segment(image, seeds=strokes, threads=1, **options)
    assert np.array_equal(serial.embedding, result.embedding)


def test_texture_alone_separates_classes():
    image, truth, strokes = draw_stripes()
    assert (sc.segment(image, seeds=strokes).labels == truth).mean() > 0.96


def test_a_synthetic_image_is_exact_down_to_thin_lines():
    y, x = np.indices((200, 200))
    classes = 2 * ((y - 60) ** 2 + (x - 60) ** 2 < 40**2)
    classes[120:180, 100:190], classes[100:180, 30], classes[190, 20:180] = 1, 2, 1
    strokes = np.zeros_like(classes)
    strokes[20, 130:170], strokes[150, 120:160], strokes[60, 50:70] = 1, 2, 3
    assert np.array_equal(sc.segment(100 * classes, seeds=strokes).labels, classes + 1)


def test_one_seed_per_class_is_sufficient():
    image, strokes = np.repeat([[10] * 20 + [90] * 20], 30, axis=0), np.zeros((30, 40))
    strokes[5, 5], strokes[20, 30] = 1, 2
    assert np.array_equal(sc.segment(image, seeds=strokes).labels, 1 + (image > 10))


def test_small_bright_classes_are_not_outliers():
    image = np.random.default_rng(0).normal(100, 2, (300, 300))
    image[10:14, 10:14] = image[200:204, 50:54] = 1000
    image[100:104, 10:14] = image[250:254, 250:254] = 3000
    strokes = np.zeros(image.shape, int)
    strokes[150, 100:200], strokes[11:13, 11:13], strokes[101:103, 11:13] = 1, 2, 3
    labels = sc.segment(image, seeds=strokes).labels
    assert np.array_equal(labels, 1 + np.digitize(image, [500, 2000]))


def test_invalid_pixels_have_no_effect():
    image, truth, strokes = draw_scene()
    mask = np.random.default_rng(0).random(image.shape) > 0.05
    mask[30:60, 40:80] = False
    masked = sc.segment(image, seeds=strokes, mask=mask)
    assert (masked.labels[~mask] == sc.INVALID).all()
    assert (masked.labels == truth)[mask].mean() > 0.95
    ignored = sc.segment(np.where(mask, image, -9999.0), seeds=strokes, ignore=-9999)
    assert np.array_equal(ignored.labels, masked.labels)
    assert np.array_equal(ignored.apply(np.where(mask, image, np.nan)), masked.labels)
    np.testing.assert_allclose(ignored.means, masked.means)


def test_a_class_may_be_marked_on_only_some_images():
    (a, _, on_a), (b, _, on_b), (c, truth, _) = (draw_scene(seed=seed) for seed in range(3))
    seeds = [on_a * (on_a != 9), None, on_b * (on_b == 9)]
    model = sc.fit_segments([a, c, b], seeds=seeds)
    assert (model.apply(c) == truth).mean() > 0.95


def test_the_fit_survives_pickles_and_files(tmp_path):
    image, _, strokes = draw_stripes()
    result = sc.segment(image, seeds=strokes)
    result.save(tmp_path / "a.fit")
    for restored in (sc.load(tmp_path / "a.fit"), pickle.loads(pickle.dumps(result))):
        assert np.array_equal(restored.apply(image), result.labels)
    assert repr(result.model) == "SegmentModel(seeded=True, n_classes=2)"


def test_labels_may_replace_their_image():
    image, _, strokes = draw_scene((300, 200))
    result = sc.segment(image, seeds=strokes)
    assert np.array_equal(result.apply(image, out=image, threads=4), result.labels)


@pytest.mark.parametrize(
    ("shape", "channels", "chunks"),
    [
        ((300, 530), (), (170, 201)),
        ((290, 150), (3,), (99, 150, 1)),
        ((90, 40, 70), (), (45, 40, 33)),
    ],
)
def test_dask_equals_memory(shape, channels, chunks):
    image, _, strokes = draw_scene(shape, channels=channels)
    mask = np.ones(shape, bool)
    mask[:25, :30] = False
    whole = sc.segment(image, seeds=strokes, mask=mask)
    for seeds in (strokes, da.from_array(strokes, 77)):
        lazy = sc.segment(da.from_array(image, chunks), seeds=seeds, mask=mask)
        assert pickle.dumps(lazy.model) == pickle.dumps(whole.model)
    assert np.array_equal(lazy.embedding.compute(), whole.embedding)
    assert np.array_equal(lazy.labels.compute(), whole.labels)
    np.testing.assert_allclose(lazy.means, whole.means)
    assert np.array_equal(lazy.counts, whole.counts)


def test_texture_is_the_same_in_blocks():
    image, _, strokes = draw_stripes()
    result, wide = sc.segment(image, seeds=strokes), np.tile(image, (2, 2))
    assert np.array_equal(result.apply(da.from_array(wide, 101)).compute(), result.apply(wide))


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda s: s * 0, {}, "mark no pixel"),
        (lambda s: s > 0, {}, "only one class"),
        (lambda s: s[1:], {}, r"spatial shape \(96, 120\), got \(95, 120\)"),
        (lambda s: np.dstack([s] * 4), {}, "read_strokes"),
        (lambda s: s + 55, {}, "from 1 to 254 elsewhere, got 255"),
        (lambda s: s - 1.0, {}, "got -1"),
        (lambda s: s / 2, {}, r"whole numbers.*\.5"),
        (lambda s: np.where(s, s, np.nan), {}, "got nan"),
        (lambda s: s * 0 + np.arange(120), {}, "limit is 64"),
        (lambda s: s, {"mask": draw_scene()[2] != 9}, "class 9 only on pixels that are left out"),
        (lambda s: s, {"classes": 4}, "mark 3 classes"),
        (lambda s: s * (s != 9), {"classes": 3}, "mark 2 classes"),
        (lambda s: s, {"kernel": "chi2"}, "kernel tunes the spectral cut"),
        (lambda s: s, {"position_weight": 0}, "position_weight tunes"),
        (lambda s: s, {"partition": np.zeros((96, 120), int)}, "partition"),
    ],
)
def test_invalid_seeds_raise_a_specific_error(wrap, change, options, message):
    image, _, strokes = draw_scene()
    with pytest.raises(ValueError, match=message):
        sc.segment(wrap(image), seeds=change(strokes), **options)


def test_invalid_calls_raise_a_specific_error():
    image, _, strokes = draw_scene()
    with pytest.raises(TypeError, match="read_strokes"):
        sc.segment(image, seeds="strokes.png")
    with pytest.raises(TypeError, match="a list"):
        sc.fit_segments([image], seeds=strokes)
    with pytest.raises(ValueError, match="at least one image"):
        sc.fit_segments([image], seeds=[None])
    with pytest.raises(ValueError, match="those of its seeds"):
        sc.segment(image, 3, seeds=strokes).recluster(2)


@pytest.mark.parametrize("dtype", ["u1", "i1", ">u2", "i8", "f4"])
def test_means_are_in_the_units_of_the_image(dtype):
    pixels = draw_scene(channels=(2,))[0]
    image = (pixels - 128.0 * (np.dtype(dtype).kind != "u")).astype(dtype)
    mask = np.indices(image.shape[:2])[1] > 7
    result = sc.segment(image, 3, mask=mask, channel_axis=-1)
    lazy = sc.segment(da.from_array(image, 96), 3, mask=mask, channel_axis=-1)
    one = sc.segment(image, 2, channel=1, channel_axis=-1)
    for fit, values in [
        (result, image),
        (lazy, image),
        (result.recluster(2), image),
        (one, image[..., 1:]),
    ]:
        labels = np.asarray(fit.labels)
        means = [values[labels == k].mean(axis=0, dtype=float) for k in range(fit.n_classes)]
        np.testing.assert_allclose(fit.means, means)
