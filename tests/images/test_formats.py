"""However a picture is saved, it loads as the same pixels."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps, PngImagePlugin

from compfeat_core.images.originals import read_gray, read_original
from tests.images.pictures import by_median, load, picture, save, settings_of

GRAY = picture()
WIDE = GRAY.astype(np.uint16) * 257
FINE = GRAY.astype(np.uint16) + 30_208  # all in the low byte
NONE = np.zeros_like(GRAY)
SHUFFLE = np.random.default_rng(0).permutation(256).astype(np.uint8)
PALETTE = np.argsort(SHUFFLE).astype(np.uint16)[None].repeat(3, 0)
WHITE = by_median(GRAY)


def stack(*planes):
    return np.dstack(planes)


def pillow(pixels, format, mode=None, **options):
    image = Image.fromarray(pixels)
    return lambda path: (image.convert(mode) if mode else image).save(path, format, **options)


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


def raw(data):
    return lambda path: path.write_bytes(data)


def paletted(format, **options):
    image = Image.fromarray(SHUFFLE[GRAY])
    image.putpalette(PALETTE.T.astype(np.uint8).tobytes())
    return lambda path: image.save(path, format, **options)


def animated(format, **options):
    return pillow(GRAY, format, save_all=True, append_images=[Image.fromarray(255 - GRAY)], **options)


def pyramid(path):
    with tifffile.TiffWriter(path) as writer:
        writer.write(GRAY[::4, ::4], subfiletype=1)
        writer.write(GRAY, subifds=1)
        writer.write(GRAY[::2, ::2], subfiletype=1)
        writer.write(GRAY[::8, ::8], subfiletype=1)


def long_comment():
    info = PngImagePlugin.PngInfo()
    info.add_text("Comment", "x" * 3_000_000, zip=True)
    return info


def plain_pnm(magic, samples, full):
    return raw(f"{magic}\n# note\n64 48\n{full}\n{' '.join(map(str, samples.ravel()))}\n".encode())


EXACT = {
    **{f"{f} {m}": pillow(GRAY, f, m) for f in ("PNG", "TIFF", "JPEG2000") for m in ("L", "LA", "RGB", "RGBA")},
    **{f"{f} {m}": pillow(GRAY, f, m) for f in ("BMP", "PPM", "GIF") for m in ("L", "RGB")},
    **{f"{f} 16": pillow(WIDE, f) for f in ("PNG", "TIFF", "PPM", "JPEG2000")},
    **{f"{f} palette": paletted(f) for f in ("PNG", "GIF", "BMP", "TIFF")},
    **{f"{f} ink": pillow(stack(NONE, NONE, NONE, 255 - GRAY), f, lossless=True) for f in ("PNG", "TIFF", "WEBP")},
    **{f"{f} animated": animated(f, lossless=True) for f in ("GIF", "PNG", "WEBP")},
    **{f"TIFF {c}": tiff(GRAY, compression=c) for c in ("lzw", "zlib", "packbits", "zstd", "lzma")},
    "PNG gray ink": pillow(stack(NONE, 255 - GRAY), "PNG"),
    "PNG 16 ink": raw(imagecodecs.png_encode(stack(0 * WIDE, 65535 - WIDE))),
    "PNG 16 colour": raw(imagecodecs.png_encode(stack(WIDE, WIDE, WIDE))),
    "PNG long comment": pillow(GRAY, "PNG", pnginfo=long_comment()),
    "PNG bad EXIF": pillow(GRAY, "PNG", exif=b"Exif\0\0nonsense"),
    "PGM plain": plain_pnm("P2", GRAY, 255),
    "PGM 1020": raw(b"P5 64 48 1020\n" + (GRAY.astype(int) * 4).astype(">u2").tobytes()),
    "TIFF CMYK": pillow(GRAY, "TIFF", "CMYK"),
    "TIFF YCbCr": pillow(GRAY, "TIFF", "YCbCr"),
    "TIFF YCbCr lzw": pillow(GRAY, "TIFF", "YCbCr", compression="tiff_lzw"),
    "TIFF black ink": tiff(stack(NONE, NONE, NONE, 255 - GRAY), photometric="separated"),
    "TIFF CMYK 16": tiff(stack(*[65535 - WIDE] * 3, 0 * WIDE), photometric="separated"),
    "TIFF planar": tiff(np.stack([GRAY] * 3), photometric="rgb", planarconfig="separate"),
    "TIFF tiled big": tiff(WIDE, tile=(32, 32), bigtiff=True, byteorder=">", compression="zlib", predictor=True),
    "TIFF negative": tiff(255 - GRAY, photometric="miniswhite"),
    "TIFF negative 16": tiff(65535 - WIDE, photometric="miniswhite"),
    "TIFF premultiplied": tiff(stack(*[GRAY // 2] * 3, 255 - GRAY + GRAY // 2), extrasamples=["assocalpha"]),
    "TIFF spare channel": tiff(stack(GRAY, GRAY, GRAY, NONE), photometric="rgb", extrasamples=["unspecified"]),
    "TIFF palette 257": tiff(SHUFFLE[GRAY], photometric="palette", colormap=PALETTE * 257),
    "TIFF float": tiff(GRAY / 255),
    "TIFF float 255": tiff(GRAY.astype(np.float32)),
    "TIFF float colour": tiff(stack(GRAY, GRAY, GRAY).astype(np.float32), photometric="rgb"),
    "TIFF float ink": tiff(stack(NONE, NONE, NONE, 255 - GRAY) / 255, photometric="rgb", extrasamples=["unassalpha"]),
    "TIFF signed": tiff((GRAY.astype(int) - 128).astype(np.int8)),
    "TIFF 32": tiff(GRAY.astype(np.uint32) * 16_843_009),
    "TIFF pyramid": pyramid,
}

# These keep the order of the grays, which is all that the median looks at.
IN_ORDER = {
    "PNG fine": pillow(FINE, "PNG"),
    "PNG fine colour": raw(imagecodecs.png_encode(stack(FINE, FINE, FINE))),
    "PPM fine colour": raw(b"P6 64 48 65535\n" + stack(FINE, FINE, FINE).astype(">u2").tobytes()),
    "PPM plain fine colour": plain_pnm("P3", stack(FINE, FINE, FINE), 65535),
    "PFM": pillow(GRAY.astype(np.float32) - 100, "PPM"),
    "JPEG 2000 fine colour": raw(imagecodecs.jpeg2k_encode(stack(FINE, FINE, FINE), level=0, codecformat="jp2")),
    "JPEG 2000 bare": pillow(GRAY, "JPEG2000", no_jp2=True),
    "AVIF 12": raw(imagecodecs.avif_encode(stack(*[FINE - 29_000] * 3), level=100, bitspersample=12, numthreads=1)),
    "AVIF 10 gray": raw(imagecodecs.avif_encode(FINE - 30_000, level=100, bitspersample=10, numthreads=1)),
    "TIFF fine colour": tiff(stack(FINE, FINE, FINE), photometric="rgb"),
    "TIFF half": tiff(GRAY.astype(np.float16)),
    "TIFF tiny steps": tiff(1e6 + GRAY * 1e-6),
    "TIFF vast steps": tiff((GRAY - 128.0) * 1e306),
    "TIFF 64": tiff(GRAY.astype(np.int64) - 2**40),
    "TIFF float negative": tiff(-GRAY.astype(np.float32), photometric="miniswhite"),
    **{f"{f} bilevel": pillow(WHITE, f) for f in ("PNG", "TIFF", "BMP", "PPM", "GIF")},
    **{f"TIFF {c}": pillow(WHITE, "TIFF", compression=c) for c in ("group3", "group4", "tiff_ccitt")},
    "TIFF fax negative": pillow(WHITE, "TIFF", compression="group4", tiffinfo={262: 0}),
    "TIFF bilevel negative": tiff(~WHITE, photometric="miniswhite"),
    "PBM plain": raw(b"P1 64 48\n" + " ".join(map(str, (~WHITE).ravel() * 1)).encode()),
    "PNG keyed gray": pillow(np.where(WHITE, 0, 9).astype(np.uint8), "PNG", transparency=0),
    "PNG keyed 16": pillow(np.where(WHITE, 0, 900).astype(np.uint16), "PNG", transparency=0),
    "PNG keyed colour": pillow(np.where(WHITE, 0, 9).astype(np.uint8), "PNG", "RGB", transparency=(0, 0, 0)),
    "GIF keyed": pillow(np.where(WHITE, 0, 9).astype(np.uint8), "GIF", transparency=0),
    "PDF bilevel": pillow(WHITE, "PDF", resolution=150),
}

LOSSY = {
    **{f"JPEG {m}": pillow(GRAY, "JPEG", m, quality=98) for m in ("L", "RGB", "CMYK")},
    "JPEG progressive": pillow(GRAY, "JPEG", "RGB", quality=98, progressive=True),
    "JPEG without YCbCr": pillow(GRAY, "JPEG", "RGB", quality=98, keep_rgb=True),
    "MPO": animated("MPO", quality=98),
    "AVIF": pillow(GRAY, "AVIF", "RGB", quality=98),
    "AVIF ink": pillow(stack(NONE, NONE, NONE, 255 - GRAY), "AVIF", quality=98),
    "WEBP": pillow(GRAY, "WEBP", quality=98),
    "TIFF JPEG": tiff(stack(GRAY, GRAY, GRAY), compression="jpeg"),
    "TIFF Lab": pillow(GRAY, "TIFF", "LAB"),
    "PDF": pillow(GRAY, "PDF", resolution=150, quality=98),
}


def written(folder, write, name="picture.dat"):
    write(folder / name)
    return folder / name


@pytest.mark.parametrize("way", EXACT)
def test_lossless_ways_agree_also_when_reduced(tmp_path, way):
    file = written(tmp_path, EXACT[way])
    corpus = load(tmp_path)
    assert (corpus.names, corpus.skipped) == ((file.name,), ())
    assert np.array_equal(corpus.pixels(0), WHITE)
    assert np.array_equal(read_original(corpus, 0, settings_of()), stack(GRAY, GRAY, GRAY))
    clean = save(GRAY, tmp_path / "clean.png")
    for changes in ({"max_side": 37, "crop": 0.1}, {"threshold": "otsu", "invert": True}, {"kind": "typeset"}):
        both = load(file, clean, **changes)
        assert np.array_equal(both.pixels(0), both.pixels(1))


@pytest.mark.parametrize("way", IN_ORDER)
def test_thresholds_see_the_full_precision(tmp_path, way):
    corpus = load(written(tmp_path, IN_ORDER[way]))
    assert np.array_equal(corpus.pixels(0), WHITE)


@pytest.mark.parametrize("way", LOSSY)
def test_lossy_ways_nearly_agree(tmp_path, way):
    corpus = load(written(tmp_path, LOSSY[way]))
    assert len(corpus) == 1
    assert (corpus.pixels(0) == WHITE).mean() > 0.98


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("png", {}),
        ("tif", {}),
        ("tif", {"compression": "tiff_lzw"}),
        ("tif", {"compression": "group4"}),
        ("webp", {"lossless": True}),
        ("jpg", {"quality": 98}),
        ("avif", {"quality": 98}),
    ],
)
def test_orientation_is_applied_once(tmp_path, orientation, suffix, options):
    stored = Image.fromarray(WHITE if "group4" in options.values() else GRAY)
    stored.getexif()[274] = orientation
    stored.save(tmp_path / f"turned.{suffix}", exif=stored.getexif().tobytes(), **options)
    upright = np.asarray(ImageOps.exif_transpose(stored))
    truth = upright if upright.dtype == bool else by_median(upright)
    corpus = load(tmp_path)
    assert (corpus.pixels(0) == truth).mean() >= (0.98 if "quality" in options else 1)
    assert corpus.boxes[0].tolist() == [0, 0, *truth.shape]


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def test_png_orientation_may_follow_the_pixels(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    data = imagecodecs.png_encode(np.rot90(GRAY).copy())
    (tmp_path / "late.png").write_bytes(data[:-12] + chunk(b"eXIf", exif.tobytes()[6:]) + data[-12:])
    assert np.array_equal(load(tmp_path).pixels(0), WHITE)


def test_colour_becomes_bt601_luma(tmp_path):
    colours = stack(picture(seed=1), picture(seed=2), picture(seed=3))
    gray = read_gray(load(save(colours, tmp_path / "a.png")), 0, settings_of())
    assert np.allclose(gray, colours @ [0.299, 0.587, 0.114] / 255, atol=1e-6)


def test_non_finite_pixels_take_the_median(tmp_path):
    values = GRAY - 500.0
    values[0, :3] = np.nan, np.inf, -np.inf
    values[10:20, 30:40] = np.nan
    finite = np.isfinite(values)
    tifffile.imwrite(tmp_path / "a.tif", values)
    assert np.array_equal(load(tmp_path).pixels(0), finite & (values > np.median(values[finite])))


def test_van_hateren_files_are_big_endian(tmp_path):
    values = np.kron(picture(16, 24), np.full((64, 64), 9, np.uint16))
    values.astype(">u2").tofile(tmp_path / "imk00001.IML")
    (tmp_path / "short.imc").write_bytes(b"\1" * 1000)
    corpus = load(tmp_path, max_side=0)
    assert np.array_equal(corpus.pixels(0), by_median(values))
    assert "3,145,728 bytes" in corpus.skipped[0].reason


def test_pdf_pages_are_drawn_at_the_resolution_asked_for(tmp_path):
    pages = [Image.fromarray(pixels) for pixels in (WHITE, WHITE | True, ~WHITE)]
    pages[0].save(tmp_path / "a.pdf", resolution=50, save_all=True, append_images=pages[1:])
    corpus = load(tmp_path, pdf_dpi=100, as_is=True)
    assert corpus.names == ("a.pdf#1", "a.pdf#3")
    assert corpus.shapes.tolist() == [[96, 128]] * 2
    assert (corpus.pixels(1)[::2, ::2] == ~WHITE).mean() > 0.95
    assert [(entry.name, entry.reason[:5]) for entry in corpus.skipped] == [("a.pdf#2", "blank")]


def test_a_locked_pdf_is_listed(tmp_path):
    buffer = io.BytesIO()
    Image.fromarray(WHITE).save(buffer, "PDF")
    lock = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <%s> /U <%s> >> /Root" % (b"ab" * 32, b"cd" * 32)
    (tmp_path / "locked.pdf").write_bytes(buffer.getvalue().replace(b"/Root", lock))
    save(GRAY, tmp_path / "good.png")
    assert "password" in load(tmp_path).skipped[0].reason


@pytest.mark.parametrize("lost", [1000, GRAY.size + 50, GRAY.size + 150])
def test_pages_before_the_damage_still_load(tmp_path, lost):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for _ in range(3):
            writer.write(GRAY, contiguous=False, metadata=None)
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-lost])
    corpus = load(tmp_path)
    assert corpus.names == ("a.tif#1", "a.tif#2")
    assert [entry.name for entry in corpus.skipped] == ["a.tif#3"]


def test_each_page_of_a_fax_is_its_own(tmp_path):
    pages = [by_median(picture(30 + page, 40, page)) for page in range(6)]
    others = [Image.fromarray(page) for page in pages[1:]]
    save(pages[0], tmp_path / "fax.tif", compression="group4", save_all=True, append_images=others)
    corpus = load(tmp_path)
    assert [corpus.pixels(page).tolist() for page in range(len(corpus))] == [page.tolist() for page in pages]


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 60_000, 50_000, 8, 0, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header)
    (tmp_path / "huge.pgm").write_bytes(b"P5 60000 50000 255\n")
    save(GRAY, tmp_path / "good.png")
    reasons = [entry.reason for entry in load(tmp_path).skipped]
    assert reasons == ["too large: 60,000×50,000 pixels, and the limit is 300 megapixels"] * 2


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("way", ["PNG RGB", "TIFF lzw", "GIF L", "BMP L", "WEBP", "JPEG RGB", "JPEG2000 L", "PDF"])
@settings(max_examples=12)
@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_a_damaged_file_loads_or_is_listed(tmp_path_factory, way, place, cut):
    folder = tmp_path_factory.mktemp("damaged")
    file = written(folder, (EXACT | LOSSY)[way], "damaged.png")
    data = bytearray(file.read_bytes())
    at = int(place * len(data))
    data[at:] = b"" if cut else bytes([data[at] ^ 1]) + data[at + 1 :]
    file.write_bytes(data)
    save(GRAY, folder / "good.png")
    corpus = load(folder)
    assert sorted([*corpus.names, *(entry.name for entry in corpus.skipped)]) == ["damaged.png", "good.png"]


@pytest.mark.parametrize("missing", [np.finfo("f4").min, np.float32(-1e6), np.int32(-(2**31))])
def test_a_mark_for_missing_data_does_not_cost_the_rest_their_precision(tmp_path, missing):
    values = GRAY.astype(missing.dtype)
    values[GRAY.min() == GRAY] = missing
    tifffile.imwrite(tmp_path / "marked.tif", values)
    assert np.array_equal(load(tmp_path).pixels(0), WHITE)


@pytest.mark.parametrize("opaque", [1, 255, 65535])
def test_floating_alpha_may_have_any_customary_scale(tmp_path, opaque):
    ink = stack(NONE, NONE, NONE, 255 - GRAY).astype("f4") * np.float32(opaque / 255)
    tifffile.imwrite(tmp_path / "ink.tif", ink, photometric="rgb", extrasamples=["unassalpha"])
    assert np.array_equal(load(tmp_path).pixels(0), WHITE)
