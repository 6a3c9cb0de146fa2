"""Frames in order, upright, and in shots."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from compfeat_core.errors import CompfeatError
from compfeat_core.images.originals import read_gray, read_log_gray, read_original
from tests.images.films import plain_decode, shots, write_film
from tests.images.pictures import all_pixels, cut, lines_up, load, save, settings_of, told

FRAMES = shots(12, 9, 10)
SHOTS = [list(range(12)), list(range(12, 21)), list(range(21, 31))]


def sequences(corpus):
    return [run.tolist() for run in corpus.sequences()]


def test_a_lossless_film_gives_its_frames_and_cuts(tmp_path):
    corpus = load(write_film(tmp_path / "a.mkv", FRAMES))
    assert (corpus.names[11], all_pixels(corpus), corpus.notices) == ("a.mkv#12", cut(FRAMES), ())
    assert (sequences(corpus), corpus.units.tolist()) == (SHOTS, [0] * 12 + [1] * 9 + [2] * 10)
    assert np.array_equal(read_original(corpus, 20, settings_of()), FRAMES[20])
    assert sequences(corpus.subset([1, 2, 4, 11, 12, 13])) == [[0, 1], [4, 5]]


@pytest.mark.parametrize("way", ["flashes", "long flashes", "light", "repeats", "held"])
def test_flashes_and_repeated_frames_cut_no_shot(tmp_path, way):
    frames, shot = shots(48, 48).astype(int), np.repeat([0, 1], 48)
    if way in ("repeats", "held"):
        taken = np.arange(0, 96, 6).repeat(3 if way == "repeats" else 10)
        frames, shot = frames[taken], shot[taken]
    else:
        turns = np.arange(96) % 24
        frames[{"flashes": turns % 12 == 5, "long flashes": abs(turns - 9) < 2, "light": abs(turns - 12) < 6}[way]] += (
            90
        )
    corpus = load(write_film(tmp_path / "a.mkv", frames.clip(0, 255).astype(np.uint8)))
    assert corpus.origins.tolist() == corpus.units.tolist() == shot.tolist()


@pytest.mark.parametrize(
    ("suffix", "codec", "layout"),
    [
        ("mp4", "libx264", "yuv420p"),
        ("mov", "libx264", "yuv420p10le"),
        ("avi", "libx264", "yuv420p"),
        ("h264", "libx264", "yuv420p"),
        ("ts", "libx264", "yuv420p"),
        ("avi", "mpeg4", "yuv420p"),
        ("avi", "mjpeg", "yuvj420p"),
        ("mjpeg", "mjpeg", "yuvj420p"),
        ("264", "libx264", "yuv420p"),
        ("ivf", "libvpx", "yuv420p"),
        ("mpg", "mpeg2video", "yuv420p"),
        ("m2v", "mpeg2video", "yuv420p"),
        ("webm", "libvpx", "yuv420p"),
    ],
)
def test_every_way_to_a_frame_finds_the_same_one(tmp_path, suffix, codec, layout):
    file = write_film(tmp_path / f"a.{suffix}", FRAMES, codec, layout)
    corpus = load(file)
    agreement = (np.array(all_pixels(corpus))[:, None] == np.array(cut(FRAMES))).mean(axis=(2, 3))
    assert (agreement.argmax(axis=1).tolist(), corpus.skipped, corpus.notices) == (list(range(31)), (), ())
    assert lines_up(corpus, settings_of())
    some = load(file, first_frame=9, last_frame=29, frame_step=7)
    assert (some.pages.tolist(), all_pixels(some)) == ([8, 15, 22], all_pixels(corpus)[8:29:7])


@pytest.mark.parametrize("count", [1, 2, 12])
@pytest.mark.parametrize("parts", [False, True])
def test_the_stream_of_a_camera_gives_all_its_jpegs(tmp_path, parts, count):
    stills = [save(frame, tmp_path / f"stills/{number}.jpg") for number, frame in enumerate(FRAMES[:count, ..., 1])]
    part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"
    jpegs = [still.read_bytes() for still in stills]
    (file := tmp_path / "a.mjpg").write_bytes(b"".join(part % (len(each), each) if parts else each for each in jpegs))
    corpus = load(file)
    assert (len(corpus), corpus.skipped, corpus.notices) == (count, (), ())
    assert np.equal(all_pixels(corpus), all_pixels(load(tmp_path / "stills"))).mean() > 0.99


def assert_plainly_decoded(file):
    corpus, expected = load(file, as_is=True), cut(plain_decode(file))
    assert (all_pixels(corpus), corpus.pages.tolist()) == (expected, list(range(len(expected))))
    assert (corpus.skipped, corpus.notices) == ((), ())
    assert lines_up(corpus.subset(range(0, len(corpus), 5)), settings_of(as_is=True))  # each step back may rewind
    assert all_pixels(load(file, as_is=True, first_frame=8, frame_step=13)) == expected[7::13]


def tail(file, share):
    data = file.read_bytes()
    return data[int(len(data) * share) // 188 * 188 :]


CODINGS = {
    "h264": ("libx264", {}),
    "open h264": ("libx264", {"x264-params": "open-gop=1:scenecut=0"}),
    "mpeg2": ("mpeg2video", {}),
}


def transport_stream(file, frames, coding, start=0):
    return write_film(file, frames, CODINGS[coding][0], "yuv420p", start=start, coding=CODINGS[coding][1])


@pytest.mark.parametrize("share", [0.1, 0.3])
@pytest.mark.parametrize("coding", CODINGS)
def test_a_film_that_starts_between_key_frames(tmp_path, coding, share):
    file = transport_stream(tmp_path / "a.ts", shots(60), coding)
    file.write_bytes(tail(file, share))
    assert_plainly_decoded(file)


@pytest.mark.parametrize(("start", "share"), [(0, 0), (10, 0), (20, 0), (0, 0.2)])
@pytest.mark.parametrize("coding", CODINGS)
def test_joined_clips_follow_each_other_whatever_their_times(tmp_path, coding, start, share):
    frames = shots(31, 31)
    file = transport_stream(tmp_path / "a.ts", frames[:31], coding, 10)
    file.write_bytes(file.read_bytes() + tail(transport_stream(tmp_path / "b.ts", frames[31:], coding, start), share))
    assert_plainly_decoded(file)


@pytest.mark.parametrize("coding", CODINGS)
def test_a_recording_with_a_gap_gives_what_is_there(tmp_path, coding):
    file = transport_stream(tmp_path / "a.ts", FRAMES, coding)
    file.write_bytes(file.read_bytes() + tail(transport_stream(tmp_path / "b.ts", FRAMES[::-1], coding, 9), 0.2))
    assert all_pixels(load(file, as_is=True)) == cut(plain_decode(file))


def test_a_frame_that_cannot_be_decoded_is_listed_and_not_repeated(tmp_path):
    file = write_film(tmp_path / "a.mov", FRAMES, "png", "rgb24")
    parts = file.read_bytes().split(b"IHDR")
    file.write_bytes(b"IHDR".join(parts[:28]) + b"????" + b"IHDR".join(parts[28:]))
    corpus = load(file)
    assert all_pixels(corpus) == cut(np.delete(FRAMES, 27, 0))
    assert [each.name for each in corpus.skipped] == ["a.mov#28"]
    assert lines_up(corpus, settings_of())


@pytest.mark.parametrize(("transfer", "linear"), [(1, False), (16, False), (2, False), (8, True)])
def test_a_film_is_linear_throughout_or_not_at_all(tmp_path, transfer, linear):
    def state(stream):
        stream.codec_context.color_trc = transfer

    frames = np.stack([FRAMES[0] // 8, FRAMES[1]])
    corpus = load(write_film(tmp_path / "a.mkv", frames, "ffv1", "yuv420p10le", state))
    for frame in range(2):
        plain, logged = (read(corpus, frame, settings_of()) for read in (read_gray, read_log_gray))
        assert np.array_equal(plain, logged) != linear


@pytest.mark.parametrize(("name", "codec"), [("a.ts", "mpeg2video"), ("a.mp4", "libx264")])
def test_interlaced_film_loses_its_comb(tmp_path, name, codec):
    def comb(gray):
        return np.abs(gray[1:] - gray[:-1]).mean() / np.abs(gray[2:] - gray[:-2]).mean()

    woven = FRAMES[:4].copy()
    woven[:, 1::2] = FRAMES[6:10, 1::2]
    flagged = write_film(tmp_path / name, woven, codec, "yuv420p", coding={"flags": "+ildct+ilme"})
    assert comb(read_gray(load(flagged), 2, settings_of())) < 1 < comb(plain_decode(flagged)[2] / 255)


@pytest.mark.parametrize(("wide", "shape"), [("16/15", (48, 68)), ("12/11", (48, 70)), ("10/11", (53, 64))])
def test_the_pixels_of_television_become_square(tmp_path, wide, shape):
    def state(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(wide)

    corpus = load(write_film(tmp_path / "a.mp4", FRAMES[:2], "libx264", "yuv420p", state))
    assert corpus.pixels(1).shape == shape
    assert lines_up(corpus, settings_of())


@pytest.mark.parametrize(("start", "sound"), [(4, 0), (0, 3), (4, 5)])
@pytest.mark.parametrize(("name", "options"), [("a.mkv", {}), ("a.flv", {}), ("a.mp4", {"movflags": "faststart"})])
def test_only_a_film_that_is_cut_short_is_called_so(tmp_path, name, options, start, sound):
    file = write_film(tmp_path / name, shots(75), "libx264", "yuv420p", start=start, sound=sound, **options)
    assert load(file, max_frames=0, frame_step=30).notices == ()
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert "cut short" in told(load(file, frame_step=30))


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.mkv"])
def test_a_last_frame_that_is_held_is_no_loss(tmp_path, name):
    source = write_film(tmp_path / "b.mp4", FRAMES, "mpeg4", "yuv420p", coding={"bf": "0"})
    with av.open(str(source)) as film, av.open(str(tmp_path / name), "w") as held:
        stream = held.add_stream_from_template(film.streams.video[0])
        for number, packet in zip(range(31), film.demux(), strict=False):
            packet.stream, packet.duration = stream, packet.duration * (100 if number == 30 else 1)
            held.mux(packet)
    corpus = load(tmp_path / name)
    assert (len(corpus), corpus.notices) == (31, ())


@pytest.mark.parametrize("name", ["a.avi", "a.wmv"])
def test_a_late_start_is_no_loss(tmp_path, name):
    corpus = load(write_film(tmp_path / name, FRAMES, "msmpeg4", "yuv420p", start=4, coding={"bf": "0"}))
    assert (len(corpus), corpus.notices) == (31, ())


def test_a_fragmented_film_that_is_cut_short_gives_its_last_frames(tmp_path):
    file = write_film(tmp_path / "a.mp4", shots(40, 30), "libx264", "yuv420p", movflags="frag_keyframe+empty_moov")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert all_pixels(load(file, as_is=True)) == cut(plain_decode(file))


def test_a_title_that_is_not_utf8_spoils_nothing(tmp_path):
    file = write_film(tmp_path / "a.avi", FRAMES)
    clean, content = all_pixels(load(file)), file.read_bytes()
    assert b"Cafe" in content
    file.write_bytes(content.replace(b"Cafe", "Café".encode("latin-1")))
    assert all_pixels(load(file)) == clean


def test_the_limit_is_told(tmp_path):
    file = write_film(tmp_path / "a.mkv", FRAMES)
    corpus = load(file, max_frames=5, exclude=("a.mkv#3",))
    assert (corpus.pages.tolist(), sequences(corpus)) == ([0, 1, 3, 4], [[0, 1], [2, 3]])
    assert "has 31 frames" in told(corpus) and "--max-frames" in told(corpus)
    with pytest.raises(CompfeatError, match="none of its 31 frames"):
        load(file, first_frame=40)


@pytest.mark.parametrize(("matrix", "turns"), [((0, 1, -1, 0), -1), ((-1, 0, 0, -1), 2), ((0, -1, 1, 0), 1)])
def test_a_phone_film_is_turned_upright(tmp_path, matrix, turns):
    file = write_film(tmp_path / "a.mov", FRAMES[:2], "png", "rgb24")
    data = bytearray(file.read_bytes())
    a, b, c, d = (entry << 16 for entry in matrix)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    file.write_bytes(data)
    assert all_pixels(load(file)) == cut(np.rot90(FRAMES[:2], turns, (1, 2)))


def test_every_frame_loses_the_same_bars(tmp_path):
    frames = FRAMES.copy()
    frames[5, :9] = 0
    corpus = load(write_film(tmp_path / "a.mkv", np.pad(frames, [(0, 0), (16, 16), (0, 0), (0, 0)])))
    assert all_pixels(corpus) == cut(frames)


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})])
def test_a_film_that_is_cut_short_says_so(tmp_path, name, options):
    file = write_film(tmp_path / name, shots(90), "mpeg4", "yuv420p", **options)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    corpus = load(file)
    assert 20 < len(corpus) < 60
    assert lines_up(corpus, settings_of())  # though the last frame is only part of a key frame
    assert "cut short" in told(corpus)


def test_a_film_without_its_index_and_a_playlist_are_refused(tmp_path):
    file = write_film(tmp_path / "a.mp4", FRAMES, "mpeg4", "yuv420p")
    (tmp_path / "cut.mp4").write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    for name in ("cut.mp4", "list.mp4"):
        with pytest.raises(CompfeatError, match="cut short, or not a film"):
            load(tmp_path / name)


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "tif"])
def test_an_animation_or_stack_is_a_film_when_asked(tmp_path, suffix):
    gray = FRAMES[..., 1]
    others = list(map(Image.fromarray, gray[1:]))
    file = save(gray[0], tmp_path / f"a.{suffix}", save_all=True, append_images=others, lossless=True)
    plain, film = load(file), load(file, sequences=True)
    assert (len(plain), "--sequences" in told(plain)) == ((31, False) if suffix == "tif" else (1, True))
    assert (all_pixels(film), sequences(film), sequences(plain)) == (cut(gray), SHOTS, [])
    assert lines_up(film, settings_of(sequences=True))


def test_numbered_stills_are_a_film_when_asked(tmp_path):
    for number, frame in enumerate(FRAMES):
        save(frame, tmp_path / f"take2_{number}.png")
    assert (sequences(load(tmp_path)), sequences(load(tmp_path, sequences=True))) == ([], SHOTS)
    assert load(tmp_path, sequences=True, first_frame=2, frame_step=20).names == ("take2_1.png", "take2_21.png")


def test_the_cuts_of_real_films(shared):
    starts = {
        file.stem: [run[0] for run in load(file, max_side=32, max_frames=250).sequences()]
        for file in (shared / "data/video" / name for name in ("bikes.mp4", "tree.avi", "realshort.mp4"))
    }
    assert starts == {"bikes": [0, 30, 76, 137, 187, 242], "tree": [0], "realshort": [0]}
