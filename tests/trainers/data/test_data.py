import gzip
import hashlib
import io
import pickle
import re
import subprocess
import sys
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
import torchvision
from PIL import Image
from torchvision.transforms.v2 import functional as stock

from bandsweep.trainers.config.identity import identity
from bandsweep.trainers.data import open_data, public
from bandsweep.trainers.data import parts as sources
from bandsweep.trainers.data.decoding import ahead, decoded
from bandsweep.trainers.data.feeds import shift_and_flip
from bandsweep.trainers.data.images import centre_crop, read_image
from bandsweep.trainers.data.parts import select, stratified
from bandsweep.trainers.errors import InputError
from bandsweep.trainers.training.prepare import prepare
from bandsweep.trainers.training.tasks import open_task

FOLDER = {"dataset": "folder", "data_dir": "data"}
PARQUET = {"dataset": "parquet", "data_dir": "data"}


def encode(image, kind="PNG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def write_parquet(path, labels, column="label"):
    path.parent.mkdir(parents=True, exist_ok=True)
    images = [encode(Image.new("L", (8, 8), 10 * row)) for row in range(len(labels))]
    cells = [{"bytes": image, "path": None} for image in images]
    pq.write_table(pa.table({"image": cells, column: labels}), path)


@pytest.mark.parametrize(
    ("image", "kind", "colour"),
    [
        (Image.new("L", (8, 8), 100), "JPEG", (100, 100, 100)),
        (Image.new("1", (8, 8), 1), "PNG", (255, 255, 255)),
        (Image.new("RGB", (8, 8), (51, 102, 0)).convert("P"), "GIF", (51, 102, 0)),
        (Image.new("RGBA", (8, 8), (9, 99, 199, 255)), "PNG", (9, 99, 199)),
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "WEBP", (255, 255, 255)),
        (Image.new("LA", (8, 8), (0, 128)), "PNG", (127, 127, 127)),
        (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG", (255, 0, 0)),
        (Image.new("I;16", (8, 8), 257 * 100), "PNG", (100, 100, 100)),
        (Image.new("I;16B", (8, 8), 257 * 100), "TIFF", (100, 100, 100)),
        (Image.new("I", (8, 8), 257 * 100), "PPM", (100, 100, 100)),
        (Image.new("F", (8, 8), 0.2), "TIFF", (51, 51, 51)),
    ],
)
def test_every_mode_becomes_the_right_colour(image, kind, colour):
    assert read_image(encode(image, kind)).getpixel((4, 4)) == pytest.approx(colour, abs=1)


def test_values_with_no_known_scale_are_refused():
    with pytest.raises(InputError, match=r"scan\.tif.*from 0 to 1"):
        read_image(encode(Image.new("F", (8, 8), 900.0), "TIFF"), "scan.tif")


def test_exif_rotation_is_applied():
    image, exif = Image.new("L", (32, 16)), Image.Exif()
    image.paste(255, (0, 0, 16, 16))
    exif[0x0112] = 6  # the left side is the top
    upright = read_image(encode(image, "JPEG", exif=exif))
    assert upright.size == (16, 32)
    assert (upright.getpixel((8, 4)), upright.getpixel((8, 28))) == ((255,) * 3, (0,) * 3)


def test_only_real_classes_and_every_image(settle, class_folders, tmp_path):
    root = class_folders(tmp_path / "data")
    class_folders(root / ".ipynb_checkpoints")
    class_folders(root / "__MACOSX")
    for litter in (".DS_Store", "red/._0.png", "red/Thumbs.db", "README.txt"):
        (root / litter).write_text("litter")
    (root / "red" / "more").mkdir()
    (root / "red" / "more" / "loop").symlink_to(root / "red")
    for number in range(5):
        Image.new("CMYK", (20, 9)).save(root / "red" / "more" / f"{number}.JPG")
    settings, code = settle(**FOLDER)
    prepare(settings, code)
    source = open_data(settings, code)
    assert source.classes == ["blue", "green", "red"]
    assert np.bincount(source.train_labels).tolist() == [8, 8, 12]
    assert np.bincount(source.test_labels).tolist() == [2, 2, 3]
    assert not set(source.train.indices) & set(source.test.indices)


def test_labels_mean_the_same_in_every_split(settle, run, class_folders, tmp_path):
    class_folders(tmp_path / "data" / "Train")
    class_folders(tmp_path / "data" / "val", classes=["green", "red"], seed=1)
    assert set(open_data(*settle(**FOLDER)).test_labels) == {1, 2}
    records = run(**FOLDER, split="test", epochs=8, batch_size=6, lr=0.02, schedule="cosine")
    assert records[-1]["accuracy"] == 100


@pytest.mark.parametrize("recipe", ["cifar10", "imagenet"])
def test_a_cut_file_is_named_before_any_run(settle, class_folders, tmp_path, recipe):
    class_folders(tmp_path / "data")
    whole = encode(Image.effect_noise((64, 64), 50), "JPEG")
    (tmp_path / "data/green/cut.jpg").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match=r"green/cut\.jpg: expected a whole image"):
        prepare(*settle(**FOLDER, recipe=recipe))


@pytest.mark.parametrize(
    ("dataset", "files", "said"),
    [
        ("folder", ["1.png"], "data: expected one folder of images per class"),
        ("folder", ["a/1.png", "b/notes.txt"], "b: expected the images of a class"),
        ("folder", ["test/a/1.png"], "expected a train folder beside test"),
        ("folder", ["train/a/1.png", "test/a/1.png"], "train: expected at least 2 classes"),
        (
            "folder",
            ["train/a/1.png", "train/b/1.png", "train/b/2.png", "test/c/1.png"],
            "label 'c'",
        ),
        (
            "folder",
            ["train/a/1.png", "train/b/1.png", "train/b/2.png", "test/a/1.png", "test/c/1.png"],
            "not 'c'",
        ),
        ("folder", ["training_set/a/1.png", "test_set/a/1.png"], "not training_set and test_set"),
        ("folder", ["train/a/1.png", "eval/a/1.png"], "named train and test, not train and eval"),
        ("folder", ["train/steam/1.png", "car/1.png"], "training split or a class like car"),
        ("parquet", ["train.parquet", "train (1).parquet"], "differ only in their numbers"),
        ("imagenet", ["train/a/1.png"], "expected train and val"),
        ("parquet", ["other.parquet"], "expected train*.parquet"),
        ("parquet", ["train.parquet"], "train.parquet: expected a Parquet file"),
        ("voc", ["VOC2012/1.png"], "expected VOC2007"),
    ],
)
def test_a_wrong_layout_names_the_path(settle, tmp_path, dataset, files, said):
    for name in files:
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8)).save(tmp_path / "data" / name, "PNG")
    with pytest.raises(InputError, match=re.escape(said)):
        prepare(*settle(dataset=dataset, data_dir="data"))


def test_a_class_may_be_named_like_a_split(settle, class_folders, tmp_path):
    root = class_folders(tmp_path / "data")
    (root / "red").rename(root / "bullet_train")
    (root / "blue").rename(root / "test_tube")
    assert open_data(*settle(**FOLDER)).classes == ["bullet_train", "green", "test_tube"]


def test_parquet_shards_and_named_labels(settle, tmp_path):
    write_parquet(tmp_path / "data/data/train-00000-of-00002-9f.parquet", ["dog", "cat"], "y")
    write_parquet(tmp_path / "data/data/train-00001-of-00002-c0.parquet", ["cat", "emu", "dog"])
    write_parquet(tmp_path / "data/data/validation-00000-of-00001.parquet", ["emu", "dog"])
    source = open_data(*settle(**PARQUET))
    assert source.train_labels.tolist() == [1, 0, 0, 2, 1]
    assert source.test_labels.tolist() == [2, 1]
    assert decoded(source.train, 8)[:, 0, 0, 0].tolist() == [0, 10, 0, 10, 20]


def test_an_unlabelled_test_split_is_refused(settle, tmp_path):
    write_parquet(tmp_path / "data/train.parquet", [0, 1] * 5)
    write_parquet(tmp_path / "data/test.parquet", [-1, -1])
    with pytest.raises(InputError, match=r"test\.parquet: .*every label is -1.*hold out a fifth"):
        prepare(*settle(**PARQUET))


def test_a_variant_of_the_test_split_is_no_shard(settle, tmp_path):
    for name in ("train", "test", "test_hard"):
        write_parquet(tmp_path / f"data/{name}.parquet", [0, 1] * 5)
    with pytest.raises(InputError, match="and test_hard"):
        prepare(*settle(**PARQUET))


def test_real_parquet(settle, shared_data):
    settings, code = settle(dataset="parquet", data_dir=str(shared_data / "cifar10-jpeg"))
    source = open_data(settings, code)
    assert (settings["recipe"], settings["image_size"]) == ("cifar10", 32)
    assert np.bincount(source.train_labels).tolist() == [5000] * 10
    assert source.test.image(9999).size == (32, 32)


def test_edited_images_are_decoded_anew(settle, class_folders, tmp_path):
    class_folders(tmp_path / "data" / "train")
    class_folders(tmp_path / "data" / "test")
    before, unread = open_data(*settle(**FOLDER)), open_data(*settle(**FOLDER))
    assert decoded(before.train, 12)[0].any()
    assert unread.train.fingerprint == before.train.fingerprint
    Image.new("RGB", (12, 12)).save(tmp_path / "data/train/blue/0.png")
    assert not decoded(open_data(*settle(**FOLDER)).train, 12)[0].any()
    with pytest.raises(InputError, match="changed while in use"):
        decoded(unread.train, 8)


def test_four_workers_prepare_once(tmp_path):
    write_parquet(tmp_path / "train.parquet", [0, 1] * 12)
    script = """
import pathlib, sys, time
from bandsweep.trainers.config import resolve
from bandsweep.trainers.plugins import usercode
from bandsweep.trainers.training import prepare
from bandsweep.trainers.data.parquet import Shards
unpack = Shards._unpack
Shards._unpack = lambda *args: (print("unpacking"), time.sleep(0.5), unpack(*args))
code = usercode.UserCode(pathlib.Path())
given = {"dataset": "parquet", "data_dir": ".", "image_size": 8}
prepare.prepare(resolve.resolve(given, code), code)
"""
    command = [sys.executable, "-c", script]
    workers = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) for _ in range(4)]
    assert b"".join(worker.communicate()[0] for worker in workers).split() == [b"unpacking"]
    assert [worker.returncode for worker in workers] == [0] * 4


@pytest.mark.parametrize(("name", "key"), [("cifar10", "labels"), ("cifar100", "fine_labels")])
def test_cifar_is_downloaded_once(settle, server, monkeypatch, tmp_path, name, key):
    kind = getattr(torchvision.datasets, name.upper())
    planes = np.arange(4 * 3072).astype(np.uint8).reshape(4, 3072)
    batch = pickle.dumps({"data": planes, key: [0, 1, 1, 0], kind.meta["key"]: ["a", "b"]})
    checksum, archive = hashlib.md5(batch).hexdigest(), server.folder / kind.filename
    for attribute in ("train_list", "test_list"):
        monkeypatch.setattr(kind, attribute, [["batch", checksum]])
    monkeypatch.setattr(kind, "meta", kind.meta | {"filename": "batch", "md5": checksum})
    monkeypatch.setattr(kind, "url", f"{server.url}/{kind.filename}")
    settings, code = settle(dataset=name, data_dir="data")
    before = identity(settings, code)
    with pytest.raises(InputError, match=f"expected {kind.base_folder}"):
        open_data(settings, code).train.image(0)

    (tmp_path / "batch").write_bytes(batch)
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(tmp_path / "batch", f"{kind.base_folder}/batch")
    monkeypatch.setattr(kind, "tgz_md5", hashlib.md5(archive.read_bytes()).hexdigest())
    source = open_data(settings, code)
    assert source.train_labels.tolist() == [0, 1, 1, 0]
    archive.unlink()  # the test part must come from the same download
    assert np.array_equal(source.test.image(1), planes[1].reshape(3, 32, 32).transpose(1, 2, 0))
    assert (tmp_path / "data" / kind.base_folder).is_dir()
    assert identity(*settle(dataset=name, data_dir="data")) == before


def test_fashion_mnist_is_downloaded_and_checked(settle, server, monkeypatch):
    monkeypatch.setattr(public, "FASHION_URL", server.url)
    files = {"images-idx3": bytes(16) + bytes([7] * 2 * 784), "labels-idx1": bytes(8) + b"\3\5"}
    for kind, contents in files.items():
        for prefix in ("train", "t10k"):
            (server.folder / f"{prefix}-{kind}-ubyte.gz").write_bytes(gzip.compress(contents))
        checksum = hashlib.md5(contents).hexdigest()
        monkeypatch.setitem(public.FASHION_FILES, f"train-{kind}-ubyte.gz", checksum)
    source = open_data(*settle(dataset="fashion_mnist", data_dir="data"))
    assert (source.classes, source.train.image(1).getpixel((27, 27))) == ([3, 5], (7, 7, 7))
    with pytest.raises(InputError, match="checksum differs"):
        source.test.image(0)


def test_debians_fashion_mnist(settle, absent):
    if not public.FASHION_DEBIAN.is_dir():
        absent("dataset-fashion-mnist")
    source = open_data(*settle(dataset="fashion_mnist"))
    assert np.bincount(source.train_labels).tolist() == [6000] * 10
    assert source.test_labels[:5].tolist() == [9, 2, 1, 1, 6]
    assert source.test.image(9999).size == (28, 28)


def test_subsets_are_stratified_and_nested(settle):
    labels = np.repeat([0, 1, 2], [600, 300, 100])
    small, large = stratified(labels, 50, 1)[0], stratified(labels, 200, 1)[0]
    assert np.bincount(labels[small]).tolist() == [30, 15, 5]
    assert set(small) < set(large)
    settings, code = settle(train_size=200)
    searched, held = select(settings, open_data(settings, code), "validation")
    whole, _ = select(settings, open_data(settings, code), "test")
    assert sorted([*searched.indices, *held.indices]) == whole.indices.tolist()
    assert np.bincount(whole.labels[whole.indices]).tolist() == [20] * 10
    assert np.bincount(held.labels[held.indices]).tolist() == [2] * 10


def test_batched_augmentation_is_torchvisions():
    pixels = torch.randint(256, (18, 7, 7, 3), dtype=torch.uint8)
    moves = torch.cartesian_prod(*map(torch.tensor, ([0, 1, 4], [0, 2, 4], [0, 1])))
    for image, (top, left, flip), ours in zip(
        pixels, moves.tolist(), shift_and_flip(pixels, moves, 2), strict=True
    ):
        theirs = stock.crop(stock.pad(image.permute(2, 0, 1), [2]), top, left, 7, 7)
        assert torch.equal(ours.permute(2, 0, 1), stock.hflip(theirs) if flip else theirs)


def test_the_scoring_crop_is_torchvisions():
    image = Image.radial_gradient("L").resize((640, 512)).convert("RGB")
    theirs = np.asarray(stock.center_crop(stock.resize(image, [256]), [224]), int)
    assert np.abs(centre_crop(image, 224, 224 / 256) - theirs).max() <= 1


def test_images_arenormalised_by_the_training_data(settle):
    settings, code = settle(crop="none")
    feed = open_task(settings, open_data(settings, code), "test").feed
    images = torch.cat([images for images, _ in feed.training(np.random.default_rng(0))])
    assert (images.mean().item(), images.std().item()) == pytest.approx((0, 1), abs=1e-3)


def test_streaming_changes_no_result(run, monkeypatch):
    held = run(flip=True)
    monkeypatch.setattr(sources, "HELD_BYTES", 0)
    assert run(flip=True, loader_workers=3) == held


def test_a_stream_reads_only_a_little_ahead():
    numbers = iter(range(1000))
    stream = ahead(str, numbers, workers=3)
    assert [next(stream), next(stream)] == ["0", "1"]
    assert next(numbers) == 5


def test_the_imagenet_recipe_streams_a_folder_tree(run, class_folders, tmp_path, monkeypatch):
    monkeypatch.setenv("BANDSWEEP_CACHE", str(tmp_path / "cache"))
    class_folders(tmp_path / "data" / "train", count=3, size=(300, 240))
    class_folders(tmp_path / "data" / "val", count=1, size=(100, 400))
    given = {"dataset": "imagenet", "data_dir": "data", "split": "test", "method": "swd1d"}
    records = run(**given, loader_workers=1)
    assert np.isfinite(records[-1]["loss"])
    assert run(**given, loader_workers=3) == records
    assert not (tmp_path / "cache" / "decoded").exists()
