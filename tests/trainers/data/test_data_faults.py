"""Data sets as people save them: each gives the right labels and pixels, or is refused."""

import io
import json
import shutil
import struct
import subprocess
import sys
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from bandsweep.trainers.cache import Files
from bandsweep.trainers.data import open_data
from bandsweep.trainers.data.decoding import check_and_decode
from bandsweep.trainers.data.images import read_image
from bandsweep.trainers.data.overlap import shared_images
from bandsweep.trainers.errors import InputError
from bandsweep.trainers.training.prepare import prepare

FOLDER = {"dataset": "folder", "data_dir": "data"}
PARQUET = {"dataset": "parquet", "data_dir": "data"}


@pytest.fixture(autouse=True)
def seeded():
    np.random.seed(0)


def noise(low=0, high=256, dtype=np.uint8, shape=(8, 8)):
    return np.random.randint(low, high, shape).astype(dtype)


def encode(pixels, kind="PNG", **options):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def put(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)


def fill(root, *folders):
    for folder in folders:
        for number in range(5):
            put(root / folder / f"{number}.png", encode(noise()))


def table(path, labels, names=None, images=None):
    columns = {"image": [{"bytes": encode(x)} for x in images or [noise() for _ in labels]]}
    notes = {"info": {"features": {"label": {"names": names}}}}
    metadata = {"huggingface": json.dumps(notes)} if names else None
    pq.write_table(
        pa.table(columns | ({"label": labels} if labels else {}), metadata=metadata), path
    )


@pytest.fixture(params=["folder", "parquet", "own"])
def save(request, data):
    """Save splits of images, whose classes alternate, in each format; give the settings."""

    def save(**splits):
        for split, images in splits.items():
            labels = [number % 2 for number in range(len(images))]
            if request.param == "parquet":
                table(data / f"{split}.parquet", labels, images=images)
            elif request.param == "own":
                np.save(data / f"{split}.npy", images)
            else:
                for number, image in enumerate(images):
                    put(data / split / str(number % 2) / f"{number:03}.tif", encode(image, "TIFF"))
        (data.parent / "arrays.py").write_text(
            "import numpy\ndef load(split, data_dir):\n"
            "    return [(x, n % 2) for n, x in enumerate(numpy.load(data_dir / f'{split}.npy'))]\n"
        )
        return {"dataset": request.param.replace("own", "arrays:load"), "data_dir": "data"}

    return save


@pytest.mark.parametrize(
    ("folders", "said"),
    [
        (["train_images", "test_images"], "train_images and test_images.*train/CLASS/IMAGE"),
        (["train", "test1", "extra"], "train and test1"),
        (["segTrain", "segVal"], "segTrain and segVal"),
        (["cat/train", "cat/test", "dog/train", "dog/test"], "cat: .*train and test"),
        (["images", "masks"], "per class, but it has images, masks"),
        (["images_001", "images_002"], "per class, but it has images_001"),
        (["train/a", "train/b", "test"], "test: .*has none.*set data_dir to .*train"),
        (["train/a", "train/b", "test/a", "val/a", "val/b"], "all have the label 'a'"),
        (["train/a", "train/b", "test/a", "test/c"], "not 'c'"),
    ],
)
def test_a_layout_fault_comes_before_decoding(settle, data, no_decoding, folders, said):
    fill(data, *folders)
    with pytest.raises(InputError, match=said):
        prepare(*settle(**FOLDER))


@pytest.mark.parametrize("classes", [["bullet_train", "test_tube"], ["train", "valley", "device"]])
def test_classes_that_only_sound_like_splits(settle, data, classes):
    fill(data, *classes)
    assert open_data(*settle(**FOLDER)).classes == sorted(classes)


@pytest.mark.parametrize("test", ["test", "test/unknown", "test/images"])
def test_val_serves_beside_an_unlabelled_test_folder(settle, data, test):
    fill(data, "train/a", "train/b", "val/a", "val/b", test)
    assert open_data(*settle(**FOLDER)).test.name == str(data / "val")


@pytest.mark.parametrize("withheld", [[-1] * 4, [None] * 4, []])
def test_validation_serves_beside_an_unlabelled_test_file(settle, data, withheld):
    table(data / "train.parquet", [0, 1] * 5)
    table(data / "validation.parquet", [1, 0, 1])
    table(data / "test.parquet", withheld, images=[noise()] * 4)
    prepare(*settle(**PARQUET))
    assert open_data(*settle(**PARQUET)).test_labels.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("labels", "names", "said"),
    [
        ([0, 1, -1], None, "row 2: expected a class"),
        ([0, 0, 0], None, "all have the label 0"),
        ([0, 1], ["ash", "oak"], r"\('ash', 'elm'\), not 'oak'"),
    ],
)
def test_a_label_fault_comes_before_decoding(settle, data, no_decoding, labels, names, said):
    table(data / "train.parquet", [0, 1] * 5, ["ash", "elm"])
    table(data / "test.parquet", labels, names)
    table(data / "validation.parquet", [0, 1])
    with pytest.raises(InputError, match=said):
        prepare(*settle(**PARQUET))


def test_parquet_labels_are_matched_by_name(settle, data):
    table(data / "train-0.parquet", [0, 1], ["oak", "elm"])
    table(data / "train-1.parquet", [0, 1, 2], ["ash", "elm", "oak"])
    table(data / "test.parquet", [0, 1], ["elm", "ash"])
    source = open_data(*settle(**PARQUET))
    assert source.train_labels.tolist() == [0, 1, 2, 1, 0]
    assert source.test_labels.tolist() == [1, 2]
    for part in source.train, source.test:
        assert part.fingerprint != part.files.fingerprint


def test_labels_that_agree_keep_their_numbers_and_their_runs(settle, data):
    table(data / "train.parquet", [0, 1, 2], ["oak", "elm", "ash"])
    table(data / "test.parquet", [1, 0], ["oak", "elm", "yew"])
    source = open_data(*settle(**PARQUET))
    assert source.test_labels.tolist() == [1, 0]
    assert source.test.fingerprint == Files([("shard", data / "test.parquet")]).fingerprint


def test_torchvisions_labels_are_matched_by_name(settle, data, tmp_path):
    fill(data, "train/a", "train/b", "train/c", "test/b", "test/c")
    (tmp_path / "stock.py").write_text(
        "from torchvision.datasets import ImageFolder\n"
        "def load(split, data_dir, mended):\n"
        "    shift = (lambda y: y + 1) if mended and split == 'test' else None\n"
        "    return ImageFolder(data_dir / split, target_transform=shift)\n"
    )
    for mended in (False, True):
        given = {"dataset": "stock:load", "data_dir": "data", "dataset.mended": mended}
        assert open_data(*settle(**given)).test_labels.tolist() == [1] * 5 + [2] * 5


def test_minus_one_is_a_class_only_where_it_looks_like_one(settle, tmp_path):
    (tmp_path / "signs.py").write_text(
        "import numpy\ndef load(split, top):\n"
        "    return [(numpy.eye(8), label) for label in range(-1, top + 1)]\n"
    )
    assert open_data(*settle(dataset="signs:load", **{"dataset.top": 1})).classes == [-1, 0, 1]
    with pytest.raises(InputError, match="item 0: expected a class, but -1"):
        settle(dataset="signs:load", **{"dataset.top": 9})


@pytest.mark.parametrize("white", [255, 4095, 65535])
def test_counts_are_scaled_by_the_depth_of_the_training_set(settle, save, white):
    # A dark class and a bright one, and a test set that alone would seem to have fewer bits.
    train = [noise(0, white // (1 if n % 2 else 5), np.uint16) for n in range(10)]
    test = [noise(0, white // 5, np.uint16) for _ in range(2)]
    settings, code = settle(**save(train=train, test=test))
    prepare(settings, code)
    source = open_data(settings, code)
    for part, images in (source.train, train), (source.test, test):
        assert np.abs(np.asarray(part.image(0))[..., 0] - images[0] / white * 255).max() < 0.51
        if part.files:
            assert (part.fingerprint == part.files.fingerprint) == (white == 65535)


def test_dim_files_train(run, data):
    for number in range(80):
        counts = noise(10, 60, np.uint16) + np.uint16(50 * (number % 2))
        put(data / str(number % 2) / f"{number}.png", encode(counts))
    assert run(**FOLDER, split="test", epochs=6, lr=0.02, schedule="cosine")[-1]["accuracy"] == 100


@pytest.mark.parametrize(("low", "hot"), [(0, 65535), (33000, 33000)])
def test_counts_that_no_depth_fits_are_refused(settle, save, no_decoding, low, hot):
    images = [noise(low, low + 200, np.uint16) for _ in range(12)]
    for image in images:
        image[3, 3] = hot
    with pytest.raises(InputError, match=r"train.*span only levels"):
        prepare(*settle(**save(train=images[:10], test=images[10:])))


def colour_png(counts):
    """Pillow cannot write 16-bit colours."""
    header = struct.pack(">IIBBBBB", *counts.shape[1::-1], 16, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in counts))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + rows, b"IEND")
    )


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: colour_png(noise(0, 4096, np.uint16, (8, 8, 3))), "upper 8 bits"),
        (lambda: encode(noise(dtype=np.float32) / 255**2, "TIFF"), "span only levels"),
        (lambda: encode(np.dstack([noise(255, 256), noise()])), "flat colour"),
    ],
)
def test_images_that_would_come_out_blank_are_refused(settle, data, make, said):
    for number in range(10):
        put(data / str(number % 2) / f"{number}.png", make())
    with pytest.raises(InputError, match=said):
        prepare(*settle(**FOLDER))


def test_a_dim_file_among_8_bit_ones_is_named(settle, data):
    fill(data, "a", "b")
    put(data / "a" / "1.png", encode(noise(0, 900, np.uint16)))
    with pytest.raises(InputError, match=r"a/1\.png: .*nearly black"):
        prepare(*settle(**FOLDER))


def test_odd_exif_refuses_no_image():
    pixels = noise(shape=(8, 16))
    # An orientation of 6, then an XResolution of type ASCII.
    entries = struct.pack("<HHII", 274, 3, 1, 6) + struct.pack("<HHI4s", 282, 2, 4, b"300")
    exif = b"Exif\0\0" + struct.pack("<2sHIH", b"II", 42, 8, 2) + entries + bytes(4)
    turned = read_image(encode(pixels, exif=exif))
    assert np.array_equal(np.asarray(turned)[..., 0], np.rot90(pixels, -1))
    broken = read_image(encode(pixels, exif=b"Exif\0\0rubbish!"))
    assert np.array_equal(np.asarray(broken)[..., 0], pixels)


@pytest.mark.parametrize("recipe", ["cifar10", "imagenet"])
@pytest.mark.parametrize("count", [20, 19, 6])
def test_a_test_set_that_is_largely_a_copy_is_refused(settle, save, recipe, count):
    train = [noise() for _ in range(20)]
    test = train[::-1][:count] + [noise() for _ in range(20 - count)]
    with pytest.raises(InputError, match=f"{count} of the 20 are training images"):
        prepare(*settle(**save(train=train, test=test), recipe=recipe))


def test_copies_in_a_set_with_no_test_part_are_refused(settle, data):
    fill(data, "a", "b")
    for path in list(data.glob("*/*.png")):
        for suffix in (".bmp", ".tif", ".pgm"):
            Image.open(path).save(path.with_suffix(suffix))
    with pytest.raises(InputError, match="that were held out are training images"):
        prepare(*settle(**FOLDER))


def test_a_small_overlap_is_counted_from_the_one_decoding(settle, save, request):
    train = [noise() for _ in range(20)]
    test = [train[7], train[7], train[2]] + [noise() for _ in range(17)]
    settings, code = settle(**save(train=train, test=test))
    check_and_decode(settings, open_data(settings, code))
    request.getfixturevalue("no_decoding")
    assert shared_images(settings, code) == 3


def test_counting_loads_no_torch_and_downloads_nothing(data):
    fill(data, "train/a", "train/b", "test/a", "test/b")
    shutil.copy(data / "train/a/0.png", data / "test/b/4.png")
    script = """
import pathlib, sys
from bandsweep.trainers.config import resolve
from bandsweep.trainers.plugins import usercode
from bandsweep.trainers.data.overlap import shared_images
code = usercode.UserCode(pathlib.Path())
for name, folder in ("folder", "."), ("cifar10", "downloads"):
    print(shared_images(resolve.resolve({"dataset": name, "data_dir": folder}, code), code))
print("torch" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=data, capture_output=True, text=True)
    assert done.stdout.split() == ["1", "0", "False"]
    assert not (data / "downloads").exists()
