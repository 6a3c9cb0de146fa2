"""The pages as their letters' names read them: as plain text, and as ALTO 4."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.originals import source_shape
from compfeat_core.io.outputs import TEXT, Guard
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.page.blocks import BlockKind
from compfeat_core.tasks.read.script import UNNAMED
from compfeat_core.tasks.read.text.pdf import write_pdf
from compfeat_core.tasks.read.text.transcript import Glyph, TextLine, box_around, page_lines
from compfeat_core.text import format_count

PAGE_BREAK = "\f"
SUFFIXES = (".txt", ".xml", ".pdf")
NOT_READ = {
    BlockKind.PICTURE: ("picture", ""),
    BlockKind.RULE: ("rule or border", "rules or borders"),
    BlockKind.SPECKS: ("patch of specks", "patches of specks"),
}
ALTO = {
    "xmlns": "http://www.loc.gov/standards/alto/ns-v4#",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:schemaLocation": "http://www.loc.gov/standards/alto/ns-v4# http://www.loc.gov/standards/alto/v4/alto-4-2.xsd",
}


def left_out(alphabet: CuratedAlphabet, images: Sequence[int], illegible: bool = False) -> str:
    """Words for the ink on these pages that is not read, such as "2 pictures"; empty if there is none."""
    if (blocks := alphabet.vocabulary.blocks) is None:
        return ""
    kinds = blocks[np.isin(blocks[:, 0], images), 1].tolist()
    counts = {noun: kinds.count(kind) for kind, noun in NOT_READ.items()}
    if illegible:
        empty = (line for image in images for line in page_lines(alphabet, image) if not line.text)
        counts["illegible line", ""] = sum(not any(glyph.said for glyph in line.glyphs) for line in empty)
    return ", ".join(format_count(count, *noun) for noun, count in counts.items() if count)


def _blocks(alphabet: CuratedAlphabet, image: int) -> list[list[TextLine]]:
    lines = (line for line in page_lines(alphabet, image) if line.text)
    return [list(block) for _, block in groupby(lines, lambda line: line.block)]


def plain_text(alphabet: CuratedAlphabet, images: Sequence[int], job: Job) -> str:
    """The text of these pages, with a form feed between them, and an empty line between blocks."""
    pages = []
    for image in job.track("Reading the pages", images):
        pages.append("\n".join("".join(f"{line.text}\n" for line in block) for block in _blocks(alphabet, image)))
    return PAGE_BREAK.join(pages)


def write_text(run: Run, alphabet: CuratedAlphabet, images: Sequence[int], path: Path, guard: Guard, job: Job) -> None:
    """Write these pages as plain text; as ALTO if the name ends in .xml; or as a searchable PDF."""
    if path.suffix.lower() == ".pdf":
        with guard.open(path, TEXT) as file:
            return write_pdf(run, alphabet, images, file, job)
    as_alto = path.suffix.lower() == ".xml"
    content = alto(run, alphabet, images, job) if as_alto else plain_text(alphabet, images, job).encode()
    return guard.write(path, TEXT, content)


def alto(run: Run, alphabet: CuratedAlphabet, images: Sequence[int], job: Job) -> bytes:
    """These pages as ALTO 4, with a box for each block, line and word."""
    root = Element("alto", ALTO)
    description = SubElement(root, "Description")
    SubElement(description, "MeasurementUnit").text = "pixel"
    sources = SubElement(description, "sourceImageInformation")
    names = ["".join(sign if sign.isprintable() else UNNAMED for sign in run.corpus.names[image]) for image in images]
    if len(images) == 1:
        SubElement(sources, "fileName").text = names[0]
    layout = SubElement(root, "Layout")
    for image, name in zip(job.track("Reading the pages", images), names, strict=True):
        page = SubElement(layout, "Page", _size(run, image), ID=f"page{image + 1}", PHYSICAL_IMG_NR=str(image + 1))
        SubElement(sources, "fileIdentifier", fileIdentifierLocation=page.attrib["ID"]).text = name
        _fill(page, _blocks(alphabet, image))
    indent(root, " ")
    return tostring(root, "utf-8", xml_declaration=True) + b"\n"


def _fill(page: Element, blocks: list[list[TextLine]]) -> None:
    def add(parent: Element, tag: str, number: int, words: list[Glyph]) -> Element:
        box = dict(zip(("VPOS", "HPOS", "HEIGHT", "WIDTH"), map(str, box_around(words)), strict=True))
        return SubElement(parent, tag, {"ID": f"{parent.attrib['ID']}.{number}"} | box)

    if not blocks:
        return
    lines = [[line.words() for line in block] for block in blocks]
    space = add(page, "PrintSpace", 1, [word for block in lines for line in block for word in line])
    for block_number, block in enumerate(lines, 1):
        text_block = add(space, "TextBlock", block_number, [word for line in block for word in line])
        for line_number, line in enumerate(block, 1):
            text_line = add(text_block, "TextLine", line_number, line)
            for word_number, word in enumerate(line, 1):
                if word_number > 1:
                    SubElement(text_line, "SP")
                add(text_line, "String", word_number, [word]).attrib.update(CONTENT=word.text, WC=f"{word.chance:.2f}")


def _size(run: Run, image: int) -> dict[str, str]:
    """Only the source knows it, and ALTO can do without."""
    try:
        height, width = source_shape(run.corpus, image, run.image_settings)
    except CompfeatError:
        return {}
    return {"WIDTH": str(width), "HEIGHT": str(height)}
