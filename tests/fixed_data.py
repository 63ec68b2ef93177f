"""Small data sets whose bytes owe nothing to a library's version."""

import numpy as np


def write_image(path, pixels):
    """As a PPM, whatever the extension: Pillow goes by the contents."""
    height, width, _ = pixels.shape
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(f"P6 {width} {height} 255\n".encode() + pixels.astype(np.uint8).tobytes())


def write_class_folders(root, splits):
    rng = np.random.RandomState(0)  # its stream never changes
    for split in splits:
        for number in range(10):
            path = root / split / "ab"[number % 2] / f"{number}.ppm"
            write_image(path, rng.randint(256, size=(8, 8, 3)))


def write_voc(root):
    """Six images to train on and six to test, each with one bright box on dark noise."""
    year, rng = root / "VOC2007", np.random.RandomState(0)
    for folder in ("Annotations", "ImageSets/Main"):
        (year / folder).mkdir(parents=True)
    for number in range(12):
        left, top = 2 + 2 * number, 2 + number
        pixels = rng.randint(60, size=(48, 64, 3))
        pixels[top - 1 : top + 31, left - 1 : left + 31] += 190
        write_image(year / "JPEGImages" / f"{number}.jpg", pixels)
        (year / "Annotations" / f"{number}.xml").write_bytes(
            b"<annotation><size><width>64</width><height>48</height></size>"
            b"<object><name>person</name><bndbox>"
            b"<xmin>%d</xmin><ymin>%d</ymin><xmax>%d</xmax><ymax>%d</ymax>"
            b"</bndbox></object></annotation>" % (left, top, left + 31, top + 31)
        )
    (year / "ImageSets/Main/trainval.txt").write_text("0\n2\n4\n6\n8\n10\n")
    (year / "ImageSets/Main/test.txt").write_text("1\n3\n5\n7\n9\n11\n")
