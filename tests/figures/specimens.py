"""Sheets that use every feature, and ways to read a drawn figure back."""

import io

import numpy as np
import pypdfium2
from PIL import Image

from compfeat_core.figures.sheets import ColourScale, Outline, Picture, Plot, Series, Sheet, Tiles
from tests.making import ODD_NAME

SIGNED = ColourScale("signed value", -1000, 1000, "diverging")


def glyph(rows, columns, seed=0):
    """Random black and white, with one unused patch if there is room."""
    pixels = (np.random.default_rng(seed).random((rows, columns)) > 0.5).astype(float)
    if min(rows, columns) > 3:
        pixels[:3, -3:] = np.nan
    return pixels


def everything():
    random = np.random.default_rng(0)
    x = np.arange(1, 40)
    cloud = Series("cloud", random.random(30), random.random(30), "points", values=random.normal(0, 500, 30))
    lines = (Series(ODD_NAME * 5, x * 10_000, -1e5 / x), Series("chance", x * 10_000, 0 * x, "dashed", None))
    corner = Outline("#0072B2", np.array([[[0, 0], [30, 0]], [[30, 0], [30, 20]]]))
    panes = (
        Plot("A title that is far too long for one line of a narrow pane", "step", "a long label " * 4, lines),
        Plot("Bars", "code", "share", (Series("bars", x, (x - 1.0) ** 4, "bars", 1),)),
        Plot("Logs", "x " * 40, "y", (Series("", x * 1e-7, x * 1.0),), log_x=True, log_y=True),
        Plot("Map", "x", "y", (cloud,), scale=SIGNED, backdrop=glyph(5, 5), extent=(0, 1, 0, 1), square=True),
        Picture(
            ODD_NAME,
            glyph(20, 30),
            legend=(("#0072B2", "first"), ("#E69F00", "second " * 9)),
            wash=np.full((20, 30, 4), 60, np.uint8),
            outlines=(corner,),
        ),
        Picture("Heat", random.normal(0, 500, (20, 30)), SIGNED),
        Tiles("Fixed", tuple(random.random((8, 8)) for _ in range(8)), columns=4, scale=SIGNED),
        Tiles("Small", (glyph(3, 3),) * 20, tuple(f"#{n}\n0.0123" for n in range(20)), dimmed=(False, True) * 10),
        Tiles("Long", (glyph(3, 96), glyph(24, 3), glyph(6, 6)), (ODD_NAME * 3, "", "two\nlines")),
        Tiles("Empty", ()),
    )
    return Sheet("Everything " * 12, "A caption that wraps. " * 10, panes)


def decoded(png):
    """(h, w, 3) uint8."""
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))


def saved(figure, format, **options):
    file = io.BytesIO()
    figure.savefig(file, format=format, **options)
    return file.getvalue()


def rendered(pdf, dpi):
    """(h, w, 3) uint8: the first page, as an independent reader shows it."""
    return np.asarray(pypdfium2.PdfDocument(pdf)[0].render(scale=dpi / 72).to_pil().convert("RGB"))


def page_texts(pdf):
    """Each page's text, with every run of white space as one space."""
    return [" ".join(page.get_textpage().get_text_bounded().split()) for page in pypdfium2.PdfDocument(pdf)]


def faults(pdf):
    """The boxes of any text that leaves its page, or lies on other text or on an image."""
    found = []
    for page in pypdfium2.PdfDocument(pdf):
        texts, images = (
            np.array([one.get_bounds() for one in page.get_objects([kind])]).reshape(-1, 4)
            for kind in (pypdfium2.raw.FPDF_PAGEOBJ_TEXT, pypdfium2.raw.FPDF_PAGEOBJ_IMAGE)
        )
        others = np.vstack([texts, images])
        shared = np.minimum(texts[:, None, 2:], others[:, 2:]) - np.maximum(texts[:, None, :2], others[:, :2])
        crowded = ((shared > (1, 0.5)).all(axis=2) & ~np.eye(len(texts), len(others), dtype=bool)).any(axis=1)
        outside = (texts[:, :2] < 0).any(axis=1) | (texts[:, 2:] > page.get_size()).any(axis=1)
        found += texts[crowded | outside].round(1).tolist()
    return found


def trimmed(pixels):
    """Without the white around it."""
    rows, columns = np.nonzero((pixels < 255).any(axis=2))
    return pixels[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
