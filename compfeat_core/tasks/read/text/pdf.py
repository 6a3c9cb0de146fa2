"""A PDF of the scans, under which the words lie unseen, to be searched and copied."""

import io
import zlib
from collections.abc import Sequence
from typing import BinaryIO

from PIL import Image

from compfeat_core.images.boxes import shown_crops
from compfeat_core.pipeline import Run
from compfeat_core.runtime.files import EXPORT_MARK
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.script import graphemes, reorder
from compfeat_core.tasks.read.text.transcript import TextLine, box_around, page_lines

PAGE_POINTS = 720
"""The longer side of a page: a scan seldom tells its true size."""
FONT = (
    "<</Type/Font/Subtype/Type0/BaseFont/Unseen/Encoding/Identity-H/ToUnicode 4 0 R/DescendantFonts[<</Type/Font"
    "/Subtype/CIDFontType2/BaseFont/Unseen/DW 500/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>"
    "/CIDToGIDMap/Identity/FontDescriptor 5 0 R>>]>>"
)
DESCRIPTOR = (
    "<</Type/FontDescriptor/FontName/Unseen/Flags 5/FontBBox[0 -200 500 800]/ItalicAngle 0/Ascent 800/Descent -200"
    "/CapHeight 800/StemV 80>>"
)


def write_pdf(run: Run, alphabet: CuratedAlphabet, images: Sequence[int], file: BinaryIO, job: Job) -> None:
    """Write these pages. The text is in a font with no glyphs, so it may be in any script."""
    offsets, codes, pages = dict[int, int](), dict[str, int](), []

    def put(number: int, head: str, stream: bytes | None = None) -> None:
        offsets[number] = file.tell()
        body = head.encode()
        if stream is not None:
            body = b"<<%s/Length %d>>stream\n%s\nendstream" % (body, len(stream), stream)
        file.write(b"%d 0 obj\n%s\nendobj\n" % (number, body))

    file.write(b"%PDF-1.5\n%\xe2\xe3\xcf\xd3\n")
    for done, image in enumerate(job.track("Writing the pages", images)):
        (top, left, height, width), number = run.corpus.boxes[image].tolist(), 6 + 3 * done
        scan = Image.fromarray(shown_crops(run.corpus, image, run.image_settings, run.corpus.boxes[image])[0])
        scan.save(jpeg := io.BytesIO(), "JPEG", quality=85)
        scale, turned = PAGE_POINTS / max(height, width), image in alphabet.vocabulary.turned
        words = "".join(_line(line, codes, turned) for line in page_lines(alphabet, image) if line.text)
        content = f"{scale:.6f} 0 0 {scale:.6f} 0 0 cm q {width} 0 0 {height} 0 0 cm /Scan Do Q "
        content += f"1 0 0 1 {-left} {top + height} cm BT 3 Tr /F 1 Tf\n{words}ET"
        colours = "/ColorSpace/DeviceRGB/BitsPerComponent 8"
        put(number, f"/Subtype/Image/Width {width}/Height {height}{colours}/Filter/DCTDecode", jpeg.getvalue())
        put(number + 1, "/Filter/FlateDecode", zlib.compress(content.encode()))
        paper = f"/MediaBox[0 0 {width * scale:.2f} {height * scale:.2f}]/Rotate {180 * turned}"
        resources = f"/Resources<</Font<</F 3 0 R>>/XObject<</Scan {number} 0 R>>>>/Contents {number + 1} 0 R"
        put(number + 2, f"<</Type/Page/Parent 2 0 R{paper}{resources}>>")
        pages.append(f"{number + 2} 0 R")
    put(1, "<</Type/Catalog/Pages 2 0 R>>")
    put(2, f"<</Type/Pages/Count {len(pages)}/Kids[{' '.join(pages)}]>>")
    put(3, FONT)
    signs = "".join(
        f"1 beginbfchar <{code:04x}> <{x.encode('utf-16-be').hex()}> endbfchar\n" for x, code in codes.items()
    )
    start = "/CIDInit/ProcSet findresource begin 12 dict begin begincmap /CMapName/Unseen def /CMapType 2 def\n"
    end = "endcmap CMapName currentdict/CMap defineresource pop end end"
    put(4, "", f"{start}1 begincodespacerange <0000> <ffff> endcodespacerange\n{signs}{end}".encode())
    put(5, DESCRIPTOR)
    put(info := len(offsets) + 1, f"<</Creator({EXPORT_MARK})>>")  # so that it is not taken for more pages
    table, size = "".join(f"{offsets[number]:010} 00000 n \n" for number in sorted(offsets)), len(offsets) + 1
    trailer = f"trailer\n<</Size {size}/Root 1 0 R/Info {info} 0 R>>\nstartxref\n{file.tell()}\n%%EOF\n"
    file.write(f"xref\n0 {size}\n0000000000 65535 f \n{table}{trailer}".encode())


def _line(line: TextLine, codes: dict[str, int], turned: bool) -> str:
    """Operators that stretch each word over its ink. `codes` gains the characters that are new."""
    (top, _, height, _), way, operators = box_around(line.glyphs), -1 if turned else 1, []
    for word in sorted(line.words(), key=lambda word: way * word.box[1]):
        signs, (_, left, _, width) = graphemes(word.text), word.box
        ordered = [signs[at] for at in reorder(signs)]
        shown = "".join(f"{codes.setdefault(sign, len(codes) + 1):04x}" for sign in [*ordered, " "])
        place = f"{left + width * turned} {-top - height * (0.5 + 0.3 * way):.1f}"
        operators.append(f"{way * 2 * width / max(len(signs), 1):.2f} 0 0 {way * height} {place} Tm <{shown}> Tj\n")
    return "".join(operators)
