"""A sound HDF5 file gives its images, or says which it cannot give and why."""

import imagecodecs
import numpy as np
import pytest

from compfeat_core.errors import CompfeatError
from compfeat_core.images.readers.arrays import axes
from tests.images.pictures import all_pixels, cut, lines_up, load, photographs, settings_of, told

h5py = pytest.importorskip("h5py")
GRAY = photographs(7)[..., 1]


def write(path, contents, **options):
    with h5py.File(path, "w", **options) as file:
        for name, value in contents.items():
            file[name] = file[value] if isinstance(value, str) else value
    return path


@pytest.mark.parametrize("name", ["raw/stack", "soft", "second", "view/stack", "twin/stack", "*"])
def test_links_within_the_file_are_found_and_read_once(tmp_path, name):
    links = {"soft": h5py.SoftLink("/raw/stack"), "second": "raw/stack", "view": h5py.SoftLink("/raw"), "twin": "raw"}
    labels = {"raw/k": np.arange(7), "labels": h5py.SoftLink("raw/k"), "raw/up": "/"}
    file = write(tmp_path / "a.h5", {"raw/stack": GRAY} | links | labels)
    for corpus in (load(file), load(file, variable=name)):
        assert (all_pixels(corpus), corpus.groups, corpus.notices) == (cut(GRAY), tuple("0123456"), ())


def test_links_that_multiply_or_circle_do_no_harm(tmp_path):
    links = {f"{level}/{side}": h5py.SoftLink(f"/{level + 1}") for level in range(30) for side in "ab"}
    file = write(tmp_path / "a.h5", links | {"30/image": GRAY[0], "round": h5py.SoftLink("/round")})
    assert all_pixels(load(file)) == cut(GRAY[:1])


def test_what_lies_in_another_file_is_named(tmp_path):
    write(tmp_path / "b.h5", {"flat": GRAY})
    outside = {"stack": h5py.ExternalLink("b.h5", "flat")}
    file = write(tmp_path / "a.h5", outside | {"flat": GRAY[0], "via": h5py.SoftLink("/stack")})
    assert len(load(file)) == 1
    assert "has stack, which cannot be read (it lies in another file" in told(load(file))
    for refused, variable in [(file, "stack"), (write(tmp_path / "c.h5", outside), "")]:
        with pytest.raises(CompfeatError, match=r"stack.*another file"):
            load(refused, variable=variable)


@pytest.mark.parametrize("source", ["raw/last", "gone", "stack", "b.h5"])
def test_a_virtual_dataset_is_read_if_all_its_parts_are_in_the_file(tmp_path, source):
    write(tmp_path / "b.h5", {"raw/last": GRAY[2:]})
    layout = h5py.VirtualLayout(GRAY.shape, GRAY.dtype)
    layout[:2] = h5py.VirtualSource(".", "raw/first", GRAY[:2].shape)
    layout[2:] = h5py.VirtualSource(*((source, "raw/last") if source == "b.h5" else (".", source)), GRAY[2:].shape)
    with h5py.File(write(tmp_path / "a.h5", {"raw/first": GRAY[:2], "raw/last": GRAY[2:]}), "r+") as file:
        file.create_virtual_dataset("stack", layout)
    corpus, whole = load(tmp_path / "a.h5"), source == "raw/last"
    assert all_pixels(corpus) == cut(GRAY if whole else GRAY[2:])
    assert ("stack, which cannot be read" in told(corpus)) != whole


@pytest.mark.parametrize("outer", [1, 2, 3])
def test_elements_that_are_arrays_add_their_axes(tmp_path, outer):
    colour = photographs(7)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("images", colour.shape[:outer], np.dtype(("u1", colour.shape[outer:])))[...] = colour
    assert all_pixels(load(tmp_path)) == cut(colour)


@pytest.mark.parametrize(("name", "size", "text"), [("a.h5", 4096, b"BM"), ("a.h5", 512, b"PK\3\4"), ("a", 65536, b"")])
def test_a_user_block(tmp_path, name, size, text):
    with write(tmp_path / name, {"images": GRAY}, userblock_size=size).open("r+b") as file:
        file.write(text)
    assert all_pixels(load(tmp_path / name)) == cut(GRAY)


def test_names_in_latin_1(tmp_path):
    file = write(tmp_path / "a.h5", {"été".encode("latin-1"): GRAY, "ètè".encode("latin-1"): GRAY[:2]})
    assert (all_pixels(load(file)), len(load(file, variable="ètè"))) == (cut(GRAY), 2)


def test_a_damaged_chunk_takes_only_its_block_with_it(tmp_path, monkeypatch):
    monkeypatch.setattr(axes, "SMALL_BLOCK_BYTES", GRAY[:2].nbytes)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        images = file.create_dataset("images", data=GRAY, chunks=(1, 48, 64), compression="gzip")
        images.id.write_direct_chunk((3, 0, 0), bytes(20))
    corpus = load(tmp_path / "a.h5", axes="nhw")
    assert (all_pixels(corpus), len(corpus.skipped)) == (cut(GRAY[[0, 1, 4, 5, 6]]), 2)


def test_chunks_that_run_through_the_stack_are_not_unpacked_for_each_image(tmp_path, monkeypatch):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("images", data=GRAY, chunks=(7, 8, 8), compression="gzip")
    reads, read = [], h5py.Dataset.__getitem__
    monkeypatch.setattr(h5py.Dataset, "__getitem__", lambda *given: reads.append(given[1]) or read(*given))
    monkeypatch.setattr(axes, "SMALL_BLOCK_BYTES", GRAY[0].nbytes)
    monkeypatch.setattr("compfeat_core.images.readers.arrays.hdf5.CHUNK_CACHE_BYTES", GRAY[0].nbytes)
    assert (all_pixels(load(tmp_path, axes="nhw")), len(reads)) == (cut(GRAY), 1)


def test_labels_in_latin_1_stay_apart(tmp_path):
    labels = np.array(["été".encode("latin-1"), "ètè".encode("latin-1")] * 3)
    assert load(write(tmp_path / "a.h5", {"images": GRAY[:6], "labels": labels})).group_numbers.tolist() == [0, 1] * 3


def test_references_do_not_repeat_the_images(tmp_path):
    with h5py.File(write(tmp_path / "a.h5", {"images": GRAY}), "r+") as file:
        file.create_dataset("index", data=[file["images"].ref] * 2, dtype=h5py.ref_dtype)
    assert all_pixels(load(tmp_path)) == cut(GRAY)


def test_records_and_complex_numbers_beside_a_picture_are_named(tmp_path):
    records, log = np.zeros(7, [("image", "u1", (48, 64)), ("label", "i4")]), np.zeros(7, [("time", "f4")])
    corpus = load(write(tmp_path / "a.h5", {"flat": GRAY[0], "set": records, "waves": GRAY * 1j, "log": log}))
    assert (len(corpus), len(corpus.notices)) == (1, 2)
    assert "has set, which cannot be read (it holds records with the fields image" in corpus.notices[0]
    assert "has waves, which cannot be read (its numbers are complex" in corpus.notices[1]


@pytest.mark.parametrize(("count", "begun"), [(20, False), (10**6, False), (10**6, True)])
def test_an_empty_dataset_beside_the_images_is_left(tmp_path, count, begun):
    with h5py.File(write(tmp_path / "a.h5", {"images": GRAY}), "r+") as file:
        spare = file.create_dataset("spare", (count, 99, 99), "u1", chunks=(1, 99, 99))
        if begun:
            spare[0] = 1
    corpus = load(tmp_path)
    assert (all_pixels(corpus), "spare" in told(corpus)) == (cut(GRAY), True)


@pytest.mark.parametrize(("code", "codec"), [(32015, "zstd"), (32001, "blosc"), (32004, "lz4h5"), (307, "bz2")])
def test_filters_that_h5py_lacks_are_decoded_and_an_unknown_one_is_named(tmp_path, code, codec):
    stack = np.pad(GRAY * np.uint16(200), ((0, 2), (0, 12), (0, 0))).astype(">u2")
    stack[3:6, :20] = 0  # a chunk that is never written
    for each in (code, 65000):
        with h5py.File(tmp_path / f"{each}.h5", "w") as file:
            options = {"chunks": (3, 20, 64), "shuffle": True, "compression": each, "allow_unknown_filter": True}
            images = file.create_dataset("images", GRAY.shape, ">u2", **options)
            for first, top in {(first, top) for first in (0, 3, 6) for top in (0, 20, 40)} - {(3, 0)}:
                shuffled = np.frombuffer(stack[first : first + 3, top : top + 20].tobytes(), "u1").reshape(-1, 2).T
                images.id.write_direct_chunk(
                    (first, top, 0), getattr(imagecodecs, f"{codec}_encode")(shuffled.tobytes())
                )
    corpus = load(tmp_path, as_is=True)
    assert all_pixels(corpus) == cut(stack[:7, :48])
    assert lines_up(corpus, settings_of(as_is=True))
    assert "filter 65000, which Compfeat lacks" in corpus.skipped[0].reason
