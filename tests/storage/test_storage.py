import io
import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import compfeat_core as compfeat
from compfeat_core.images.runs import new_run
from compfeat_core.presentation import FigureSettings
from compfeat_core.storage import archive
from tests.making import JOB, content, members_of, npy, repack

DOCUMENT = "experiment.json"
VARIANTS = [{}, {"gray_levels": 3}, {"patch_size": 4}, {"sparsen": "statistical"}, {"em": "online"}, {"min_count": 1e6}]


def places_in(data, path=()):
    """The path of keys to each value in a JSON document."""
    items = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()
    for key, item in items:
        yield (*path, key)
        yield from places_in(item, (*path, key))


def edited(members, place, value):
    """With one value of the document replaced, or removed if `value` is an Ellipsis."""
    holder = document = json.loads(members[DOCUMENT])
    for key in place[:-1]:
        holder = holder[key]
    if value is ...:
        del holder[place[-1]]
    else:
        holder[place[-1]] = value
    return members | {DOCUMENT: json.dumps(document).encode()}


def refusal_of(path):
    with pytest.raises(compfeat.CompfeatError) as refusal:
        compfeat.load(path)
    message = str(refusal.value)
    assert path.name in message and "\n" not in message
    return message


def assert_refused_or_unchanged(path, learned):
    try:
        loaded = compfeat.load(path)
    except compfeat.CompfeatError:
        refusal_of(path)
    else:
        assert content(loaded) == content(compfeat.Experiment((learned,)))


@settings(max_examples=10)
@given(
    st.sampled_from(VARIANTS),
    st.sampled_from(["images", "patches", "levels", "validation"]),
    st.text(st.characters(exclude_categories=())),
)
def test_what_is_saved_is_what_is_loaded(learned, saved, variant, stage, text):
    run = replace(learned.changed(**variant).compute(stage, job=JOB), name=text)
    experiment = compfeat.Experiment(
        (new_run("sample:natural"), run, learned), 1, FigureSettings().changed(caption=text)
    )
    first, second = saved.with_name("first.compfeat"), saved.with_name("second.compfeat")
    compfeat.save(experiment, first)
    loaded = compfeat.load(first)
    assert content(loaded) == content(experiment)
    assert loaded.run.plan() == run.plan()
    compfeat.save(loaded, second)
    assert first.read_bytes() == second.read_bytes()


def test_runs_that_share_results_store_them_once(learned, saved, tmp_path):
    compfeat.save(compfeat.Experiment((learned, learned.changed(levels=5))), tmp_path / "two.compfeat")
    assert members_of(tmp_path / "two.compfeat").keys() == members_of(saved).keys()


def test_the_file_is_plain_and_names_no_absolute_path(learned, saved):
    members = members_of(saved)
    assert {Path(name).suffix for name in members} == {".json", ".npy"}
    assert json.loads(members[DOCUMENT])["runs"][0]["paths"] == {"$files": ["../learned0/images"]}
    assert str(saved.parent.parent).encode() not in members[DOCUMENT]
    repacked = repack(saved.with_name("repacked.compfeat"), dict(reversed(members.items())))
    assert content(compfeat.load(repacked).run) == content(learned)


@given(st.floats(0, 1, exclude_max=True))
def test_a_truncated_file_is_refused(saved, share):
    whole, path = saved.read_bytes(), saved.with_name("short.compfeat")
    path.write_bytes(whole[: int(share * len(whole))])
    assert "damaged" in refusal_of(path)


@settings(max_examples=100)
@given(st.randoms(use_true_random=True), st.integers(1, 3))
def test_flipped_bits_are_refused_or_harmless(learned, saved, random, count):
    data, path = bytearray(saved.read_bytes()), saved.with_name("flipped.compfeat")
    for _ in range(count):
        data[random.randrange(len(data))] ^= 1 << random.randrange(8)
    path.write_bytes(data)
    assert_refused_or_unchanged(path, learned)


@settings(max_examples=100)
@given(st.randoms(use_true_random=True), st.sampled_from([..., None, -1, 0, 2, 1e99, "", "x", [], {}, True]))
def test_an_edited_document_is_refused_or_harmless(learned, saved, random, value):
    members = members_of(saved)
    place = random.choice(list(places_in(json.loads(members[DOCUMENT]))))
    assert_refused_or_unchanged(repack(saved.with_name("edited.compfeat"), edited(members, place, value)), learned)


@given(st.randoms(use_true_random=True))
def test_a_swapped_or_lost_member_is_refused_or_harmless(learned, saved, random):
    members, path = members_of(saved), saved.with_name("swapped.compfeat")
    one, other = random.sample(list(members), 2)
    assert_refused_or_unchanged(repack(path, members | {one: members[other]}), learned)
    del members[one]
    assert "damaged" in refusal_of(repack(path, members))


@pytest.mark.parametrize(
    "spoil",
    [lambda a: a[:-1], lambda a: a[None], lambda a: a.astype(complex), lambda a: a.astype(np.int64) + 10**6],
    ids=["shorter", "deeper", "complex", "larger"],
)
def test_inconsistent_arrays_under_fresh_checksums_are_refused_or_usable(saved, spoil):
    members, path = members_of(saved), saved.with_name("inconsistent.compfeat")
    arrays, refused = [name for name in members if name.endswith(".npy")], 0
    for name in arrays:
        repack(path, members | {name: npy(spoil(np.load(io.BytesIO(members[name]))))}, renew_checksums=True)
        try:
            run = compfeat.load(path).run
        except compfeat.CompfeatError as error:
            assert "damaged" in str(error)
            refused += 1
        else:
            json.dumps(compfeat.summary(run.changed(levels=4).compute("validation", job=JOB)), allow_nan=False)
    assert refused > len(arrays) / 2


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("active",), 3),
        (("runs",), []),
        (("runs", 0, "settings", "levels"), "many"),
        (("runs", 0, "settings", "radius"), "1e999999999"),
        (("runs", 0, "results", "images", "value", "names", 0), ...),
        (("runs", 0, "results", "levels", "value", "levels", 1), ...),
        (("runs", 0, "results", "mixture", "value", "counts"), {"array": "../../elsewhere.npy"}),
        (("runs", 0, "results", "mixture", "value", "format", "side"), 10**9),
    ],
)
def test_a_wrong_document_under_fresh_checksums_is_refused(saved, place, value):
    path = repack(saved.with_name("wrong.compfeat"), edited(members_of(saved), place, value), renew_checksums=True)
    assert "damaged" in refusal_of(path)


def test_a_newer_format_is_named_whatever_else_it_holds(saved, tmp_path):
    for members in (edited(members_of(saved), ("format",), 4), {DOCUMENT: b'{"format": 4}'}):
        assert "newer Compfeat (format 4" in refusal_of(repack(tmp_path / "new.compfeat", members))


def test_an_absurd_size_is_refused_before_anything_is_unpacked(saved, tmp_path, monkeypatch):
    path = repack(tmp_path / "huge.compfeat", members_of(saved))
    with zipfile.ZipFile(path, "a") as file:
        file.writestr("arrays/huge.npy", b"")
        file.getinfo("arrays/huge.npy").file_size = 3 * 10**9
    monkeypatch.setattr(zipfile.ZipFile, "open", None)
    assert "3.0 GB, an absurd size" in refusal_of(path)


def test_an_array_that_claims_an_absurd_shape_is_refused(saved, tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**15,)})
    members = members_of(saved) | {"arrays/0.npy": header.getvalue()}
    assert "damaged" in refusal_of(repack(tmp_path / "claims.compfeat", members, renew_checksums=True))


def test_our_own_file_never_expands_absurdly(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_COMPRESSED_TOTAL", 1 << 20)
    monkeypatch.setattr(archive, "FREE_BYTES", 2 << 20)
    archive.write(tmp_path / "zeros", {"arrays": [np.zeros(500_000, np.uint8) for _ in range(20)]}, JOB)
    with archive.read_archive(tmp_path / "zeros", JOB) as document:
        assert len(document["arrays"][-1]) == 500_000


def test_a_pickled_array_is_refused_and_never_unpickled(saved, tmp_path, monkeypatch):
    members = members_of(saved) | {"arrays/0.npy": npy(np.array([{"a": 1}], object))}
    unpickled = []
    monkeypatch.setattr(pickle, "load", lambda *given, **_: unpickled.append(given))
    assert "damaged" in refusal_of(repack(tmp_path / "pickled.compfeat", members, renew_checksums=True))
    assert not unpickled


def test_what_is_no_experiment_is_refused(saved, tmp_path):
    (tmp_path / "text.compfeat").write_text("Some notes.")
    assert "not a Compfeat experiment" in refusal_of(tmp_path / "text.compfeat")
    assert "not a Compfeat experiment" in refusal_of(repack(tmp_path / "other.compfeat", {"a.txt": b""}))
    assert "compressed in" in refusal_of(
        repack(tmp_path / "xz.compfeat", members_of(saved), compression=zipfile.ZIP_LZMA)
    )
    assert "no such file" in refusal_of(tmp_path / "absent.compfeat")
