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


def test_a_tiffs_pages_are_a_volume_without_its_preview(tmp_path, put):
    pages = [Image.fromarray(np.roll(GREY, k).astype(np.uint16) * 257) for k in range(3)]
    preview = Image.fromarray(GREY[:4, :4])
    preview.encoderinfo = {"tiffinfo": {254: 1}}
    put("a/1.tif", pages[0], save_all=True, append_images=[*pages[1:], preview])
    np.testing.assert_allclose(read_images(tmp_path)[0], [np.divide(pages, 65535)], atol=1e-6)
    assert read_images(tmp_path, grey=False, longest_side=6)[0].shape == (1, 3, 6, 4, 3)
    put("a/2.png", GREY)
    with pytest.raises(ValueError, match="1.tif is a stack of pages, but .*2.png is one image"):
        read_images(tmp_path)


def test_pages_that_make_no_volume_are_refused(tmp_path, put):
    put("a/1.tif", GREY, save_all=True, append_images=[Image.fromarray(GREY[:4])])
    with pytest.raises(ValueError, match="pages of different sizes"):
        read_images(tmp_path)
    more = [Image.fromarray(GREY)] * 3
    put("a/1.tif", GREY, save_all=True, append_images=more, description="ImageJ=1\nchannels=2")
    with pytest.raises(ValueError, match="both channels and depth"):
        read_images(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("scan.dcm", b"", "DICOM.*pydicom"),
        ("IM0001", bytes(128) + b"DICM", "DICOM.*pydicom"),
        ("brain.nii.gz", b"", "NIfTI.*nibabel"),
        ("face.pdf", b"", "face.pdf"),
    ],
)
def test_a_class_with_no_readable_image_does_not_vanish(tmp_path, put, name, content, message):
    put(f"b/{name}", content)
    with pytest.raises(ValueError, match=f"holds no images.*{message}"):
        read_images(tmp_path)
    put("a/1.png", GREY)
    with pytest.raises(ValueError, match=f"class folder .*b holds no image.*{message}"):
        read_images(tmp_path)
    (tmp_path / "b" / name).unlink()
    with pytest.warns(UserWarning, match="class folder .*b holds no image"):
        read_images(tmp_path)
