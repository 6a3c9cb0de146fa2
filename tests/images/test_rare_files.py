"""TIFF stacks, JPEG codings, lost endings and scans in PDF."""

import struct

import imagecodecs
import numpy as np
import pypdfium2
import pytest
import tifffile
from PIL import Image

from compfeat_core.errors import CompfeatError
from tests.images.pictures import all_pixels, cut, lines_up, load, photographs, save, settings_of, told

COLOUR = photographs(6, 96, 128)
GRAY = np.ascontiguousarray(COLOUR[..., 1])


def scanimage(path):
    with tifffile.TiffWriter(path) as writer:
        for frame in np.concatenate([GRAY, GRAY]):
            writer.write(frame.astype("i2"), description="state.acq.numberOfFrames=12", metadata=None, contiguous=False)


STACKS = {
    "planes": {"data": GRAY, "photometric": "minisblack", "planarconfig": "separate"},
    "interleaved": {"data": GRAY.transpose(1, 2, 0), "photometric": "minisblack", "planarconfig": "contig"},
    "pages of planes": {"data": GRAY.reshape(2, 3, 96, 128), "photometric": "minisblack", "planarconfig": "separate"},
    "volume": {"data": GRAY, "volumetric": True, "tile": (2, 32, 32), "compression": "zlib"},
    "ImageJ": {"data": GRAY, "imagej": True, "truncate": True},
    "ImageJ big-endian": {"data": GRAY.astype("u2") * 9, "imagej": True, "truncate": True, "byteorder": ">"},
    "ImageJ float": {"data": GRAY.astype("f4").reshape(3, 2, 96, 128), "imagej": True, "truncate": True},
    "ImageJ colour": {"data": np.stack([GRAY] * 3, 3), "imagej": True, "truncate": True},
    "truncated": {"data": GRAY, "truncate": True},
}


@pytest.mark.parametrize("way", STACKS)
def test_every_slice_of_a_tiff_is_an_image(tmp_path, way):
    tifffile.imwrite(tmp_path / "a.tif", **STACKS[way])
    corpus = load(tmp_path)
    assert (corpus.names, corpus.skipped) == (tuple(f"a.tif#{number}" for number in range(1, 7)), ())
    assert all_pixels(corpus) == cut(GRAY)
    assert lines_up(corpus, settings_of())
    assert way != "pages of planes" or corpus.pages[[0, 3]].tolist() == [0, 1], "older experiments hold these"


@pytest.mark.parametrize("count", [6, 40])
def test_a_damaged_page_takes_no_other_with_it(tmp_path, count):
    pages = photographs(count)[..., 1]
    tifffile.imwrite(file := tmp_path / "a.tif", pages, compression="zlib")
    with tifffile.TiffFile(file) as tiff, file.open("r+b") as damaged:
        damaged.seek(tiff.pages[4].dataoffsets[0])
        damaged.write(bytes(20))
    corpus = load(file)
    assert (all_pixels(corpus), [each.name for each in corpus.skipped]) == (cut(np.delete(pages, 4, 0)), ["a.tif#5"])


def test_scanimage(tmp_path):
    scanimage(tmp_path / "a.tif")
    assert all_pixels(load(tmp_path)) == cut(GRAY) * 2


def old_style(path, photometric):
    jpeg = imagecodecs.jpeg8_encode(GRAY[0], 98)
    tags = {256: 128, 257: 96, 258: 8, 259: 6, 262: photometric, 273: 8, 277: 1, 278: 96, 279: len(jpeg), 512: 1}
    tags |= {513: 8, 514: len(jpeg)}
    directory = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    path.write_bytes(
        b"II*\0" + struct.pack("<I", 8 + len(jpeg)) + jpeg + struct.pack("<H", len(tags)) + directory + bytes(4)
    )


def test_jpeg_within_tiff(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([GRAY[0]] * 3), compression="jpeg", bigtiff=True, byteorder=">")
    old_style(tmp_path / "b.tif", 1)
    old_style(tmp_path / "c.tif", 6)
    assert ((np.array(all_pixels(load(tmp_path))) == cut(GRAY[:1])).mean(axis=(1, 2)) > 0.97).tolist() == [True] * 3


@pytest.mark.parametrize(
    ("pixels", "bits"), [(GRAY[0], 8), (COLOUR[0], 8), (GRAY[0] * np.uint16(16), 12), (GRAY[0] * np.uint16(257), 16)]
)
def test_lossless_jpeg(tmp_path, pixels, bits):
    (tmp_path / "a.jpg").write_bytes(imagecodecs.jpeg8_encode(pixels, lossless=True, bitspersample=bits))
    assert all_pixels(load(tmp_path)) == cut([pixels])
    assert load(tmp_path, max_side=20).shapes.tolist() == [[15, 20]]


@pytest.mark.parametrize("lost", [1, 2, 5, 12])
@pytest.mark.parametrize(("name", "options"), [("a.jpg", {}), ("a.jpg", {"progressive": True}), ("a.png", {})])
def test_the_last_bytes_may_be_missing_but_no_more(tmp_path, lost, name, options):
    file = save(COLOUR[0], tmp_path / name, **options)
    clean, data = load(file), file.read_bytes()
    file.write_bytes(data[:-lost])
    assert (load(file).pixels(0) == clean.pixels(0)).mean() >= (1 if lost <= 2 else 0.99)
    file.write_bytes(data[: len(data) * (lost + 5) // 20])
    with pytest.raises(CompfeatError, match="cut short"):
        load(file)


@pytest.mark.parametrize("pixels", [GRAY[0], GRAY[0] > 99])
@pytest.mark.parametrize(
    ("box", "rotation"), [((0, 0, 72, 54), 0), ((30.3, 7.7, 500.1, 375.075), 0), ((0, 0, 640, 480), 90)]
)
def test_a_scan_in_a_pdf_gives_what_the_scan_gives(tmp_path, pixels, box, rotation):
    left, bottom, width, height = box
    pdf = pypdfium2.PdfDocument.new()
    page, image = pdf.new_page(width + 2 * left, height + 3 * bottom), pypdfium2.PdfImage.new(pdf)
    image.set_bitmap(pypdfium2.PdfBitmap.from_pil(Image.fromarray(pixels).convert("L")))
    image.set_matrix(pypdfium2.PdfMatrix(width, 0, 0, height, left, bottom))
    page.insert_obj(image)
    page.gen_content()
    page.set_rotation(rotation)
    pdf.save(tmp_path / "a.pdf")
    pdf.close()
    save(np.rot90(pixels, -rotation // 90), tmp_path / "b.png")
    corpus = load(tmp_path)
    assert np.array_equal(corpus.pixels(0), corpus.pixels(1))
    assert "own pixels" in told(corpus)


@pytest.mark.parametrize("scanned", [True, False])
@pytest.mark.parametrize("rotation", [0, 90])
def test_an_annotation_covers_its_part_of_a_scan(tmp_path, rotation, scanned):
    Image.fromarray(GRAY[0]).save(tmp_path / "plain.pdf", resolution=72)
    raw = pypdfium2.raw
    with pypdfium2.PdfDocument(tmp_path / "plain.pdf") as pdf:
        page = pdf[0]
        page.set_rotation(rotation)
        box = raw.FPDFPage_CreateAnnot(page, raw.FPDF_ANNOT_SQUARE)
        raw.FPDFAnnot_SetRect(box, raw.FS_RECTF(16, 80, 64, 48))
        raw.FPDFAnnot_SetColor(box, raw.FPDFANNOT_COLORTYPE_InteriorColor, 0, 0, 0, 255)
        raw.FPDFPage_CloseAnnot(box)
        pdf.save(tmp_path / "covered.pdf")
    corpus = load(tmp_path / "covered.pdf", pdf_dpi=72, as_is=not scanned)
    covered, plain = np.rot90(corpus.pixels(0), rotation // 90), load(tmp_path / "plain.pdf").pixels(0)
    assert ("own pixels" in told(corpus)) == scanned
    assert plain[18:46, 18:62].any() and not covered[18:46, 18:62].any()


@pytest.mark.parametrize("form", [b"/AcroForm<</Fields[6 0 R]>>", b"/AcroForm<</Fields[6 0 R]/XFA[]>>", b""])
@pytest.mark.parametrize("scanned", [True, False])
def test_the_field_of_a_form_covers_its_part_of_a_scan(tmp_path, scanned, form):
    def stream(keys, data):
        return b"<<%b/Length %d>>stream\n%b\nendstream" % (keys, len(data), data)

    objects = [
        b"<</Type/Catalog/Pages 2 0 R%b>>" % form,
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 80 60]/Resources<</XObject<</I 4 0 R>>>>/Contents 5 0 R"
        b"/Annots[6 0 R]>>",
        stream(b"/Subtype/Image/Width 64/Height 48/ColorSpace/DeviceGray/BitsPerComponent 8", bytes([200]) * 64 * 48),
        stream(b"", b"64 0 0 48 10 5 cm /I Do"),
        b"<</Type/Annot/Subtype/Widget/FT/Tx/T(a)/Rect[30 20 50 30]/AP<</N 7 0 R>>>>",
        stream(b"/Subtype/Form/BBox[0 0 20 10]", b"0 0 20 10 re f"),
    ]
    body = b"".join(b"%d 0 obj%b\nendobj\n" % each for each in enumerate(objects, 1))
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.6\n" + body + b"trailer<</Root 1 0 R>>")
    corpus = load(tmp_path, pdf_dpi=72, threshold="otsu", as_is=not scanned)
    black = np.argwhere(corpus.pixels(0) == 0) + corpus.boxes[0, :2] + np.multiply((7, 10), scanned)
    assert (black.min(axis=0).tolist(), black.max(axis=0).tolist()) == ([30, 30], [39, 49])


@pytest.mark.parametrize("unit", [b"2.5", b"+2.50", b"5 0 R"])
def test_a_user_unit_enlarges_the_page(tmp_path, unit):
    (tmp_path / "a.pdf").write_bytes(
        b"%PDF-1.6\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 36 24]/UserUnit " + unit + b"/Contents 4 0 R>>endobj\n"
        b"5 0 obj 2.5 endobj\n"
        b"4 0 obj<</Length 14>>stream\n5 5 10 10 re f\nendstream endobj\ntrailer<</Root 1 0 R>>"
    )
    assert [load(tmp_path, pdf_dpi=72, as_is=off).shapes.tolist() for off in (False, True)] == [[[60, 90]], [[24, 36]]]


def test_the_awkward_files(shared):
    folder = shared / "data/awkward-files"
    for name, kind in {"negative": "typeset", "sideways": "typeset", "scan-in-pdf": "typeset"}.items() | {
        (name, "natural") for name in ("letterbox", "last-bytes-missing", "lossless-jpeg")
    }:
        corpus = load(folder / name, kind=kind)
        assert np.array_equal(corpus.pixels(0), corpus.pixels(1)), name
    counts = {
        "slices-in-one-page": 3,
        "imagej-stack": 6,
        "matlab": 7,
        "numpy-arrays": 6,
        "hdf5": 6,
        "idx": 8,
        "zipped": 3,
    }
    assert {name: len(load(folder / name)) for name in counts} == counts
    assert load(folder / "show-through", kind="typeset").names == ("1.png", "2.png")
    assert load(folder / "fax", kind="typeset").shapes.tolist() == [[1089, 816]]
    assert np.equal(*all_pixels(load(folder / "hot-pixels", threshold="otsu"))).mean() > 0.97
    assert len(load(folder / "masks-beside", exclude=("*_masks.tif",))) == 3
    assert load(folder / "duplicates").units.tolist() == sorted([*range(8)] * 2)


def test_a_file_of_an_ome_set_opens_no_other(tmp_path, monkeypatch):
    planes = "".join(f'<TiffData FirstZ="{z}"><UUID FileName="{z}.ome.tif">u{z}</UUID></TiffData>' for z in range(3))
    sizes = 'DimensionOrder="XYZCT" Type="uint8" SizeX="800" SizeY="640" SizeZ="3" SizeC="1" SizeT="1"'
    for z in range(3):  # a small file would be read from memory, where it has no neighbours
        xml = f'<?xml version="1.0"?><OME UUID="u{z}"><Image><Pixels {sizes}>{planes}</Pixels></Image></OME>'
        tifffile.imwrite(tmp_path / f"{z}.ome.tif", np.tri(640, 800, z, np.uint8), description=xml, metadata=None)
    openings, opening = [], tifffile.TiffFile.__init__
    monkeypatch.setattr(tifffile.TiffFile, "__init__", lambda *a, **k: openings.append(opening(*a, **k)))
    assert (len(load(tmp_path)), len(openings)) == (3, 3)
