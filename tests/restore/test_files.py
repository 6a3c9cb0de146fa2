"""Restoring files and arrays: each result is like its source, and no source is touched."""

import json
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

import compfeat_core as compfeat
from compfeat_app import cli
from compfeat_core.presentation import FigureSettings, Request, catalogue
from tests.making import JOB, blobs

CLEAN = 40 + 0.6 * blobs(0, (48, 56))
COLOUR = np.stack([CLEAN, 0.9 * CLEAN, 200 - 0.5 * CLEAN], axis=2)
STACK = np.stack([CLEAN, CLEAN[::-1], CLEAN[:, ::-1], 255 - CLEAN])


def noisy(clean, unit=1, dtype=np.uint8):
    return (unit * np.random.default_rng(0).normal(clean, 10).clip(0, 255)).astype(dtype)


def error(result, clean):
    return np.sqrt(np.mean((result - clean) ** 2))


def read(path):
    if path.suffix == ".png":
        return imagecodecs.png_decode(path.read_bytes())
    return {".tif": tifffile.imread, ".npy": np.load}.get(path.suffix, lambda each: np.array(Image.open(each)))(path)


def write(path, pixels):
    if path.suffix == ".png":
        path.write_bytes(imagecodecs.png_encode(pixels))
    elif path.suffix == ".tif":
        tifffile.imwrite(path, pixels, imagej=pixels.ndim == 4, photometric="minisblack")
    else:
        np.save(path, pixels) if path.suffix == ".npy" else Image.fromarray(pixels).save(path, quality=100)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()


@pytest.mark.parametrize(
    ("name", "result", "clean", "unit", "dtype"),
    [
        ("deep.png", "deep.png", COLOUR, 257, np.uint16),
        ("a.b.jpg", "a.b.png", CLEAN, 1, np.uint8),
        ("plain.bmp", "plain.bmp", COLOUR, 1, np.uint8),
        ("volts.tif", "volts.tif", CLEAN, -1e-3, np.float32),
        ("hyperstack.tif", "hyperstack.tif", STACK.reshape(2, 2, 48, 56), 16, np.uint16),
        ("last axis.npy", "last axis.npy", np.moveaxis(STACK[:2], 0, 2), 100, np.int32),
    ],
)
def test_a_result_has_the_name_shape_type_and_units_of_its_source(name, result, clean, unit, dtype):
    write(Path("in", name), source := noisy(clean, unit, dtype))
    (made,) = compfeat.restore(Path("in", name), out="out", job=JOB, **{"axes": "hwn"} if "npy" in name else {})
    restored = read(Path("out", result))
    assert (made.file, restored.shape, restored.dtype) == (result, source.shape, source.dtype)
    assert error(restored / unit, clean) < 0.6 * error(source / unit, clean)
    assert made.noise == pytest.approx(10 * abs(unit), rel=0.25)


def test_arrays_come_back_as_arrays_and_a_flat_picture_unchanged():
    stack, flat = noisy(STACK[:2], 1 / 255, np.float64), np.full((30, 30), 7, np.uint8)
    (made,) = compfeat.restore(stack, axes="nhw", job=JOB)
    assert made.image.shape == stack.shape and error(255 * made.image, STACK[:2]) < 6
    assert np.array_equal(compfeat.restore(flat, job=JOB)[0].image, flat)


def test_masks_are_matched_by_name_and_strokes_add_to_them(capfd):
    Path("masks").mkdir()
    holes, line = np.zeros((2, *CLEAN.shape), bool)
    holes[10:13, 5:40], line[20:40, 30] = True, True
    clean = CLEAN.astype(np.uint8)
    write(Path("in/a.bmp"), clean * ~(holes | line)), write(Path("in/b.png"), clean)
    Image.fromarray(holes).save("masks/a.png")
    words = ["restore", "in", "--mask", "masks", "--stroke", "a.bmp,30,20,30,39=1", "--noise", "0", "--json"]
    assert cli.main([*words, "--out", "out"]) == 0
    out, err = capfd.readouterr()
    assert [each["filled"] for each in json.loads(out)["restored"]] == [125, 0] and "no mask for b.png" in err
    restored = read(Path("out/a.bmp"))
    assert np.array_equal(restored[~(holes | line)], clean[~(holes | line)])
    assert error(restored[holes | line], CLEAN[holes | line]) < 5
    Image.fromarray(holes[1:]).save("masks/a.png")
    with pytest.raises(compfeat.CompfeatError, match="is 56×47 pixels, but the image is 56×48"):
        compfeat.restore("in", mask="masks")


def test_it_replaces_its_own_results_but_no_source_and_no_retouched_result():
    write(Path("in/a.png"), source := noisy(CLEAN))
    with pytest.raises(compfeat.CompfeatError, match="never replaced"):
        compfeat.restore("in", out="in", force=True)
    for _ in range(2):
        assert [each.file for each in compfeat.restore("in", out="in/restored", job=JOB)] == ["a.png"]
    write(Path("in/restored/a.png"), source[::-1].copy())
    with pytest.raises(compfeat.CompfeatError, match="changed since"):
        compfeat.restore("in", out="in/restored")
    assert np.array_equal(read(Path("in/a.png")), source)


def test_it_takes_the_mixture_of_a_saved_experiment():
    small = {"gray_patches": 2000, "gray_components": 4, "gray_steps": 3, "max_side": 100}
    run = compfeat.learn("sample:natural/camera.png", "gray-mixture", out="own.compfeat", job=JOB, **small)
    own, shipped = (
        compfeat.restore(noisy(CLEAN), job=JOB, **each)[0].image for each in ({"using": "own.compfeat"}, {})
    )
    assert not np.array_equal(own, shipped) and error(own, CLEAN) < 6
    compfeat.learn(run.paths, "images", out="none.compfeat")
    with pytest.raises(compfeat.CompfeatError, match="holds no mixture"):
        compfeat.restore(noisy(CLEAN), using="none.compfeat")


def test_no_result_takes_the_name_of_another_source():
    sources = {"a.jpg": "a.jpg.png.png", "a.jpg.png": "a.jpg.png", "a.png": "a.png", "b.jpg": "b.png"}
    for gray, name in enumerate(sources):
        write(Path("in", name), np.full((8, 8), 50 * gray, np.uint8))
    assert {each.name: each.file for each in compfeat.restore("in", out="out", job=JOB)} == sources
    assert [read(Path("out", name)).max() for name in sources.values()] == [0, 50, 100, 150]


@pytest.mark.parametrize(("source", "replaced"), [("sample:noisy", True), ("sample:natural/coffee.png", False)])
def test_methods_are_ranked_against_a_picture_that_has_no_noise(source, replaced):
    sheet = catalogue.sheet("damage", Request(compfeat.learn(source, "noise", job=JOB), FigureSettings()))
    assert ("stands in" in sheet.caption) == replaced
    assert sheet.table.rows[0][0].startswith("Compfeat")


def test_a_mask_that_was_saved_as_a_jpeg_marks_only_its_strokes():
    mask = Image.fromarray(np.uint8(255 * (abs(np.subtract(*np.indices(CLEAN.shape))) < 2)))
    mask.save("mask.jpg")
    (made,) = compfeat.restore(CLEAN.astype(np.uint8), mask="mask.jpg", noise=0, job=JOB)
    assert made.filled == np.count_nonzero(mask)


def test_the_methods_say_that_the_noise_was_given_and_that_pixels_were_filled():
    write(Path("in/a.png"), noisy(CLEAN))
    text = compfeat.methods(compfeat.learn("in", "noise", noise=10, stroke=["a.png,1,1,9,9=2"]))
    assert "σ = 10" in text and "filled in" in text and "estimated" not in text
