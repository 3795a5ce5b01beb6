"""How many drawn QR codes and barcodes ZXing decodes after `binarize`, and after Sauvola."""

import argparse
from collections import Counter

import cv2
import numpy as np
import zxingcpp
from skimage import filters

import spectralcut as sc

FORMATS = ("QRCode", "DataMatrix", "Code128", "EAN13")


def photograph_code(name, seed):
    """Return a rotated, blurred, shaded and noisy code, its ink and its text.

    A module is 2 to 16 pixels wide, and the blur is up to half of that.
    """
    rng = np.random.default_rng(seed)
    code = zxingcpp.create_barcode(str(rng.integers(10**11, 10**12)), zxingcpp.BarcodeFormat[name])
    modules = np.asarray(zxingcpp.write_barcode_to_image(code, add_quiet_zones=False))[:30] == 0
    is_linear = modules.shape[1] > 40
    module_size = 2 * (3 if is_linear else 8) ** rng.random()
    label = np.pad(modules, 10 if is_linear else 4)
    surroundings = rng.choice([0, 0, 0.5, 1])  # paper, a gray desk or a black desk
    coverage = np.pad(label.astype(np.float32), 8, constant_values=surroundings)
    coverage = np.kron(coverage, np.ones((8, 8), np.float32))
    center = np.array(coverage.shape[::-1]) / 2
    rotation = cv2.getRotationMatrix2D(center, rng.uniform(-8, 8), 1)
    coverage = cv2.warpAffine(coverage, rotation, coverage.shape[::-1], borderValue=surroundings)
    scale = module_size / 8
    coverage = cv2.resize(coverage, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    paper = rng.uniform(140, 245)
    image = paper * (1 - rng.uniform(0.45, 0.9) * coverage)
    y, x = np.indices(image.shape) / np.reshape(image.shape, (2, 1, 1))
    shadow = np.clip((x + rng.uniform(-0.5, 0.5) * y - rng.random()) / rng.uniform(0.1, 1), 0, 1)
    image = image * (1 - rng.uniform(0, 0.6) * shadow)
    image = cv2.GaussianBlur(image, (0, 0), module_size * rng.uniform(0.1, 0.5))
    image += rng.normal(0, rng.uniform(1, 6), image.shape)
    return image.clip(0, 255).astype(np.uint8), coverage > 0.5, code.text


def is_decoded(ink, text):
    image = np.where(ink, 0, 255).astype(np.uint8)
    return any(code.text == text for code in zxingcpp.read_barcodes(image, try_invert=False))


def print_decoded_counts(count):
    methods = {"`binarize`": lambda image: sc.binarize(image).ink} | {
        f"Sauvola, window {window}": lambda image, window=window: (
            image <= filters.threshold_sauvola(image, window, 0.2)
        )
        for window in (25, 75)
    }
    counts = Counter()
    for name in FORMATS:
        for seed in range(count):
            image, _, text = photograph_code(name, seed)
            for method, find_ink in methods.items():
                counts[method, name] += is_decoded(find_ink(image), text)
    print(f"| Decoded, of {count} |", *(f"{name} |" for name in FORMATS))
    print("|---" * (1 + len(FORMATS)) + "|")
    for method in methods:
        print(f"| {method} |", *(f"{counts[method, name]} |" for name in FORMATS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.binarize_codes", description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="images of each format")
    print_decoded_counts(parser.parse_args().count)
