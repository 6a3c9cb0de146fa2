"""A stack of images is the same stack in any array file, type and order of axes."""

import gzip
import io
import struct
import tracemalloc
import zipfile
import zlib
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from compfeat_core.errors import CompfeatError
from compfeat_core.images.loader import packer
from compfeat_core.images.originals import read_log_gray
from compfeat_core.images.readers.arrays import axes as stacks
from compfeat_core.images.readers.arrays import lazy_array
from compfeat_core.images.readers.arrays.document import array_document
from tests.images.pictures import all_pixels, cut, lines_up, load, photographs, picture, save, settings_of, told

COLOUR = photographs(7)
GRAY = COLOUR[..., 1]
LABELS = np.array([3, 1, 3, 0, 1, 1, 3])


def npy(folder, array, name="set.npy"):
    np.save(folder / name, array)
    return folder / name


def idx(array, code=8):
    return struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + array.tobytes()


def mat73(path, **variables):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            if isinstance(value, list):
                cells = [file.create_dataset(f"#refs#/{name}{-at}", data=each.T).ref for at, each in enumerate(value)]
                file.create_dataset(name, data=[cells], dtype=h5py.ref_dtype)
            else:
                file.create_dataset(name, data=value.T, compression="gzip")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def mat5(path, compress=False, **variables):
    for name, value in variables.items():
        if isinstance(value, list):
            variables[name] = np.empty(len(value), object)
            variables[name][:] = value
    savemat(path, variables, do_compression=compress)


MATLAB = {"5": mat5, "7": lambda path, **variables: mat5(path, True, **variables), "7.3": mat73}


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["u1", ">u2", "<i2", "i8", "f2", ">f4", "f8"])
def test_any_type_and_byte_order(tmp_path, dtype, order):
    corpus = load(npy(tmp_path, np.asarray(GRAY, dtype, order=order)))
    assert corpus.names == tuple(f"set.npy#{number}" for number in range(1, 8))
    assert (all_pixels(corpus), corpus.notices, corpus.units.tolist()) == (cut(GRAY), (), list(range(7)))
    assert lines_up(corpus, settings_of())


LAYOUTS = {
    "hw": (GRAY[0], GRAY[:1]),
    "hwc": (COLOUR[0], COLOUR[:1]),
    "chw": (COLOUR[0].transpose(2, 0, 1), COLOUR[:1]),
    "nhw": (GRAY, GRAY),
    "hwn": (GRAY.transpose(1, 2, 0), GRAY),
    "three": (GRAY[:3], GRAY[:3]),
    "four": (GRAY[:4], GRAY[:4]),
    "nhwc": (COLOUR, COLOUR),
    "nchw": (COLOUR.transpose(0, 3, 1, 2), COLOUR),
    "hwcn": (COLOUR.transpose(1, 2, 3, 0), COLOUR),
    "three nchw": (COLOUR[:3].transpose(0, 3, 1, 2), COLOUR[:3]),
    "three hwcn": (COLOUR[:3].transpose(1, 2, 3, 0), COLOUR[:3]),
    "nhw1": (GRAY[..., None], GRAY),
    "n1hw": (GRAY[:, None], GRAY),
    "hw1n": (GRAY.transpose(1, 2, 0)[:, :, None], GRAY),
    "many nhw": (photographs(70, 28, 28)[..., 1],) * 2,
    "many hwn": (photographs(70, 28, 40)[..., 1].transpose(1, 2, 0), photographs(70, 28, 40)[..., 1]),
    "np": (photographs(30, 28, 28)[..., 1].reshape(30, -1), photographs(30, 28, 28)[..., 1]),
}


@pytest.mark.parametrize("suffix", ["npy", "mat"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_axes_are_worked_out(tmp_path, layout, suffix):
    array, images = LAYOUTS[layout]
    if (layout, suffix) == ("np", "mat"):
        array = array.reshape(images.shape).reshape(array.shape, order="F")  # as Matlab's own reshape gives
    np.save(tmp_path / "a.npy", array) if suffix == "npy" else mat5(tmp_path / "a.mat", X=array)
    assert all_pixels(load(tmp_path)) == cut(images)


def test_an_assumption_is_told_and_can_be_overruled(tmp_path):
    file = npy(tmp_path, COLOUR[0].transpose(2, 0, 1))
    assert "assumed to be chw" in told(load(file))
    assert all_pixels(load(file, axes="NHW")) == cut(COLOUR[0].transpose(2, 0, 1))
    assert all_pixels(load(file, axes="c,w,h")) == cut([COLOUR[0].swapaxes(0, 1)])
    for axes, cause in [("hw", "do not fit"), ("nnh", "need an h and a w"), ("hwc", "64 colours")]:
        with pytest.raises(CompfeatError, match=cause):
            load(file, axes=axes)


@pytest.mark.parametrize("version", MATLAB)
def test_matlab_stacks_cells_and_labels(tmp_path, version):
    MATLAB[version](
        tmp_path / "a.mat", IMAGES=GRAY.transpose(1, 2, 0) - 99.5, y=LABELS[:, None] * 1.0, k=np.ones((1, 1))
    )
    corpus = load(tmp_path / "a.mat")
    assert (all_pixels(corpus), corpus.groups, corpus.notices) == (cut(GRAY), tuple(map(str, LABELS)), ())
    assert lines_up(corpus, settings_of())
    cells = [GRAY[0], COLOUR[1, :30], *(GRAY[2, :, : 20 + more] for more in range(10))]
    MATLAB[version](tmp_path / "b.mat", cells=cells)
    assert all_pixels(load(tmp_path / "b.mat")) == cut(cells)
    assert lines_up(load(tmp_path / "b.mat"), settings_of())


def test_matlab_structures_with_text_labels(tmp_path):
    records = np.array([(GRAY[0], "cat"), (GRAY[1], "été")], [("image", object), ("label", object)])
    savemat(tmp_path / "a.mat", {"set": records, "note": "no picture", "z": np.ones((9, 9)) * 1j}, do_compression=True)
    corpus = load(tmp_path)
    assert (all_pixels(corpus), corpus.groups) == (cut(GRAY[:2]), ("cat", "été"))


@pytest.mark.parametrize(("dtype", "scale"), [("u2", 4), ("u1", 1), ("i2", -4)])
def test_doubles_that_matlab_stored_as_integers_are_doubles(tmp_path, dtype, scale):
    values = GRAY[0].astype(int) * scale
    mat5(tmp_path / "plain.mat", X=values * 1.0)
    mat5(tmp_path / "small.mat", X=values.astype(dtype))
    data = bytearray((tmp_path / "small.mat").read_bytes())
    data[144] = 6  # the class
    (tmp_path / "small.mat").write_bytes(data)
    assert np.array_equal(*(read_log_gray(load(file), 0, settings_of()) for file in tmp_path.iterdir()))


@pytest.mark.parametrize("dtype", ["f8", "u2"])
def test_version_4_gives_what_version_5_gives(tmp_path, dtype):
    columns = np.stack([image.ravel("F") for image in photographs(7, 20, 20)[..., 1]], axis=1)
    savemat(tmp_path / "4.mat", {"X": columns.astype(dtype), "y": LABELS, "note": "text", "z": 1j}, format="4")
    mat5(tmp_path / "5.mat", X=columns * 1.0, y=LABELS)
    old, new = (load(tmp_path / name) for name in ("4.mat", "5.mat"))
    assert (all_pixels(old), old.groups) == (all_pixels(new), new.groups)
    assert np.array_equal(*(read_log_gray(corpus, 6, settings_of()) for corpus in (old, new)))


@pytest.mark.parametrize("colour", [False, True])
def test_images_may_be_flattened_by_columns(tmp_path, colour):
    images = photographs(9, 20, 20)[..., slice(None) if colour else 1]
    columns = np.stack([image.ravel("F") for image in images], axis=1)
    mat5(tmp_path / "a.mat", X=columns, y=np.arange(9) % 2)
    assert all_pixels(load(tmp_path / "a.mat")) == all_pixels(load(npy(tmp_path, columns), axes="fn")) == cut(images)
    assert "column by column" in told(load(tmp_path / "a.mat"))
    assert all_pixels(load(tmp_path / "a.mat", axes="pn")) == cut(images.swapaxes(1, 2))


def test_labelled_rows_that_make_no_square_are_not_one_picture_in_silence(tmp_path):
    np.savez(tmp_path / "a.npz", x=photographs(30, 28, 23)[..., 1].reshape(30, -1), y=np.arange(30) % 2)
    assert "assumed to be hw: 1 image" in told(load(tmp_path))


def test_cells_of_structures_in_version_7_3(tmp_path):
    h5py = pytest.importorskip("h5py")
    mat73(tmp_path / "a.mat")
    with h5py.File(tmp_path / "a.mat", "r+") as file:
        cells = [file.create_group(f"#refs#/{-at}") for at in range(7)]
        for cell, image, label in zip(cells, GRAY, LABELS, strict=True):
            cell.update(image=image.T, label=[[float(label)]])
        file.create_dataset("set", data=[[cell.ref for cell in cells]], dtype=h5py.ref_dtype)
    corpus = load(tmp_path, variable="set.image")
    assert (all_pixels(corpus), corpus.groups) == (cut(GRAY), tuple(map(str, LABELS)))


def test_compressed_cells_are_unpacked_once(tmp_path):
    class Counted(io.BytesIO):
        taken = 0

        def read(self, size=-1):
            self.taken += len(data := super().read(size))
            return data

    mat5(tmp_path / "a.mat", True, cells=[picture(256, 256)] * 20)
    file = Counted((tmp_path / "a.mat").read_bytes())
    with closing(array_document(file, "", "")) as document:
        assert all(np.array_equal(document.decode(page).samples[..., 0], picture(256, 256)) for page in (19, 3, 0))
    assert file.taken < 1.1 * len(file.getvalue())


def test_a_mat_file_with_an_unknown_type_is_refused(tmp_path):
    mat5(tmp_path / "a.mat", X=GRAY[0])
    data = bytearray((tmp_path / "a.mat").read_bytes())
    data[176] ^= 0x48  # SciPy's reader would crash
    (tmp_path / "a.mat").write_bytes(data)
    with pytest.raises(CompfeatError, match="damaged"):
        load(tmp_path)


@pytest.mark.parametrize("suffix", ["npz", "h5"])
def test_the_variable_is_chosen_with_its_labels(tmp_path, suffix):
    file = tmp_path / f"a.{suffix}"
    arrays = {"x_train": GRAY[:4], "x_test": GRAY[4:], "y_train": LABELS[:4], "y_test": np.array([b"a", b"b", b"a"])}
    arrays |= {"boxes": np.arange(16).reshape(4, 4), "rate": np.array(0.5)}
    if suffix == "npz":
        np.savez_compressed(file, **arrays)
    else:
        with pytest.importorskip("h5py").File(file, "w") as hdf5:
            hdf5.update(arrays)
    corpus = load(file)
    assert (all_pixels(corpus), corpus.groups) == (cut(GRAY[:4]), tuple("3130"))
    assert "read for x_train, not for x_test" in told(corpus)
    assert load(file, variable="x_test").groups == tuple("aba")
    assert load(file, variable="x_*").groups == tuple("aba3130")
    assert lines_up(load(file, variable="x_*"), settings_of(variable="x_*"))
    with pytest.raises(CompfeatError, match=r"no images called z.*x_test \(3, 48, 64\)"):
        load(file, variable="z")


def test_pickled_images_beside_their_mean_are_named(tmp_path):
    np.savez(tmp_path / "a.npz", images=np.array([GRAY[0], GRAY[1, :30]], object), mean=GRAY[2])
    assert "has images, which cannot be read (it holds pickled" in told(load(tmp_path))


def test_one_image_to_a_variable_gives_them_all(tmp_path):
    images = [picture(20 + seed, 30, seed) for seed in range(12)]
    np.savez(tmp_path / "a.npz", *images)
    assert all_pixels(load(tmp_path)) == cut(images)


@pytest.mark.parametrize(("pack", "suffix"), [(bytes, ""), (gzip.compress, ".gz")])
@pytest.mark.parametrize(("code", "dtype"), [(8, "u1"), (11, ">i2"), (13, ">f4")])
def test_idx_finds_its_labels(tmp_path, pack, suffix, code, dtype):
    (tmp_path / f"train-images-idx3-ubyte{suffix}").write_bytes(pack(idx(GRAY.astype(dtype), code)))
    (tmp_path / f"train-labels-idx1-ubyte{suffix}").write_bytes(pack(idx(LABELS.astype("u1"))))
    corpus = load(tmp_path)
    assert (all_pixels(corpus), corpus.groups, corpus.skipped) == (cut(GRAY), tuple(map(str, LABELS)), ())


@given(order=st.permutations(range(4)), fortran=st.booleans(), block=st.integers(1, 800), read=st.integers(1, 800))
def test_pieces_of_any_size_make_the_same_images(order, fortran, block, read):
    images = np.arange(2 * 5 * 4 * 6, dtype=np.uint16).reshape(2, 5, 4, 6)
    array, axes = images.transpose(order), "".join("nnhw"[axis] for axis in order)
    file = io.BytesIO(array.tobytes("F" if fortran else "C"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lazy_array, "MAX_READ_BYTES", read + 1)
        for name in ("MAX_BLOCK_BYTES", "SMALL_BLOCK_BYTES"):
            patch.setattr(stacks, name, block)
        stored = lazy_array.stream_array(lambda: file, 0, array.shape[:: -1 if fortran else 1], array.dtype)
        pieces = stacks.Stack(stored.transposed() if fortran else stored, axes, False)
        found = [pieces.raster(index).samples[..., 0] for index in range(10)]
    assert np.array_equal(
        found, (images if order.index(0) < order.index(1) else images.swapaxes(0, 1)).reshape(10, 4, 6)
    )


def test_a_large_array_is_never_in_memory(tmp_path):
    file = npy(tmp_path, np.tile(picture(256, 256) * 1.0, (120, 1, 1)))
    tracemalloc.start()
    corpus = load(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(corpus) == 120
    assert peak < file.stat().st_size


def header(shape, descr="|u1"):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": descr, "fortran_order": False, "shape": shape})
    return file.getvalue()


def zipped(name, data):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, data)
    return file.getvalue()


MAT_HEADER = b"MATLAB 5.0".ljust(124) + b"\0\1IM"
VAST_MATRIX = zlib.compress(struct.pack("<II", 14, 4_000_000_000) + bytes(100))
PICKLE = header((1,), "|O") + b"cno_such_module\nboom\n(tR."
REFUSED = {
    "vast.npy": (header((10**5,) * 3) + bytes(99), "claims"),
    "vast.npz": (zipped("x.npy", header((10**5,) * 3)), "claims"),
    "vast-idx3-ubyte": (struct.pack(">4I", 0x803, 2**32 - 1, 2**31, 28) + bytes(99), "claims"),
    "vast-idx3-ubyte.gz": (gzip.compress(struct.pack(">4I", 0x803, 10**6, 999, 999)), "claims"),
    "vast.mat": (MAT_HEADER + struct.pack("<II", 15, len(VAST_MATRIX)) + VAST_MATRIX, "claims"),
    "short-4.mat": (struct.pack("<5i", 0, 999, 999, 0, 2) + b"X\0" + bytes(99), "damaged"),
    "pickled.npy": (PICKLE, "pickled"),
    "pickled.npz": (zipped("x.npy", PICKLE), "pickled"),
    "labels.npy": (header((9,)) + bytes(9), "no images"),
    "records.npy": (header((2,), [("image", "u1", (9, 9))]) + bytes(162), "records with the fields image"),
    "complex.npy": (header((9, 9), "<c8") + bytes(648), "complex"),
    "octave.mat": (b"# Created by Octave 9.2.0\n# name: X\n", "Octave's text format"),
    "text.h5": (b"nothing of the kind", "damaged"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_is_refused_from_its_header(tmp_path, name):
    (tmp_path / name).write_bytes(REFUSED[name][0])
    with pytest.raises(CompfeatError, match=rf"skipped \(.*{REFUSED[name][1]}"):
        load(tmp_path / name)


def test_an_unwritten_hdf5_dataset_is_refused(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("images", (10**6, 999, 999), "u1", chunks=(1, 999, 999))
    with pytest.raises(CompfeatError, match="claims"):
        load(tmp_path)


def test_arrays_among_pictures_are_passed_over_unless_asked_for(tmp_path):
    file = npy(tmp_path, GRAY)
    save(GRAY[0], tmp_path / "z.png")
    corpus = load(tmp_path)
    assert (corpus.names, corpus.skipped) == (("z.png",), ())
    assert "set.npy" in told(corpus) and "--all-files" in told(corpus)
    assert len(load(tmp_path, all_files=True)) == len(load(tmp_path, file)) == 8


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize(("dtype", "channels"), [("u1", 1), ("u2", 3), ("f4", 1), ("u1", 4)])
def test_tiny_images_together_are_as_they_are_alone(tmp_path, monkeypatch, invert, dtype, channels):
    random = np.random.default_rng(0)
    odds = random.dirichlet([0.2] * 4, 100)  # some are blank, two-valued, or mostly of one tone
    images = np.array([random.choice([0, 9, 80, 255], (6, 11, channels), p=each) for each in odds], dtype)
    together = load(npy(tmp_path, images), invert=invert)
    monkeypatch.setattr(packer, "MAX_SMALL_SIDE", 0)
    alone = load(tmp_path, invert=invert)
    assert (all_pixels(together), together.skipped) == (all_pixels(alone), alone.skipped)
    assert np.array_equal(together.boxes, alone.boxes)
