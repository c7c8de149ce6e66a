import numpy as np
import pytest
from PIL import Image

from statecut import read_images
from statecut.datasets import image_files

GREY = np.random.default_rng(0).integers(0, 256, (12, 8), dtype=np.uint8)
COLOUR = np.dstack([GREY, GREY[::-1], 255 - GREY])


@pytest.fixture
def put(tmp_path):
    def put(name, picture, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(picture, bytes):
            path.write_bytes(picture)
        else:
            image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
            image.save(path, **options)
        return path

    return put


def test_folders_are_classes_and_stray_files_are_passed_over(tmp_path, put):
    for shade, name in enumerate(["007/2.PNG", "007/10.Tif", "7/day/a.bmp", "Zoe\u0308 $x$/a.pgm"]):
        put(name, np.full((4, 4), shade, np.uint8))
    for stray in ["7/._a.png", "7/Thumbs.db", "7/a.pdf", ".git/a.png", "__MACOSX/7/a.png", "a.txt"]:
        put(stray, b"not an image")
    (tmp_path / "7" / "up").symlink_to(tmp_path)
    images, labels = read_images(tmp_path)
    assert labels.tolist() == ["007", "007", "7", "Zoë $x$"]
    assert images[:, 0, 0].tolist() == [0, 1, 2, 3]


def test_every_way_of_storing_a_grey_picture_gives_it_back(tmp_path, put):
    palette = Image.fromarray(255 - GREY)
    palette.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    turned = Image.Exif()
    turned[0x0112] = 6
    put("a/palette.png", palette)
    put("a/turned.png", np.rot90(GREY), exif=turned)
    put("a/turned.tiff", np.rot90(GREY), exif=turned)
    put("a/colour.png", np.dstack([GREY] * 3))
    put("a/alpha.png", np.dstack([GREY, np.full_like(GREY, 255)]))
    images, _ = read_images(tmp_path)
    np.testing.assert_array_equal(images, [GREY] * 5)
    assert images.dtype == np.uint8

    put("a/deep.png", GREY.astype(np.uint16) * 257)
    put("a/deep.pgm", GREY.astype(np.uint16) * 257)
    put("a/float.tif", GREY / np.float32(255))
    np.testing.assert_allclose(read_images(tmp_path)[0], [GREY / 255] * 8, atol=1e-6)


def test_mixed_sizes_and_colours(tmp_path, put):
    put("a/1.png", GREY)
    put("a/2.png", COLOUR[:6])
    put("a/3.png", np.dstack([COLOUR, np.zeros_like(GREY)]))
    (grey, colour, clear), _ = read_images(tmp_path)
    np.testing.assert_array_equal(grey, np.dstack([GREY] * 3))
    np.testing.assert_array_equal(colour, COLOUR[:6])
    assert (clear == 255).all()
    reduced, _ = read_images(tmp_path, grey=True, longest_side=6)
    assert [image.shape for image in reduced] == [(6, 4), (5, 6), (6, 4)]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".pgm"])
@pytest.mark.parametrize("kept", [0, 0.7])
def test_a_damaged_image_is_named(tmp_path, put, suffix, kept):
    path = put(f"a/broken{suffix}", np.tile(GREY, (8, 8)) ^ np.arange(64, dtype=np.uint8))
    whole = path.read_bytes()
    path.write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(ValueError, match=f"broken{suffix} is damaged"):
        read_images(tmp_path)


def test_images_outside_class_folders(tmp_path, put):
    with pytest.raises(ValueError, match="holds no images"):
        read_images(tmp_path)
    put("loose.png", GREY)
    assert read_images(tmp_path)[1].tolist() == [""]
    put("a/1.png", GREY)
    with pytest.warns(UserWarning, match="loose.png"):
        assert read_images(tmp_path)[1].tolist() == ["a"]


def test_sizes_past_the_limits_are_refused(tmp_path, put, monkeypatch):
    huge = put("a/huge.pgm", b"P5 20000 20000 255 ")
    with pytest.raises(ValueError, match="huge.pgm has more than the limit"):
        read_images(tmp_path)
    huge.unlink()
    put("a/1.png", GREY)
    monkeypatch.setattr(image_files, "MOST_BYTES", 50)
    with pytest.raises(ValueError, match="longest_side"):
        read_images(tmp_path)
