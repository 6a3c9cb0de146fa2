"""The pages as their letters' names read them: as plain text, and as ALTO 4."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.originals import source_shape
from compfeat_core.io.outputs import TEXT, Guard
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.page.layout import Block, reading_order

UNNAMED = "\ufffd"
PAGE_BREAK = "\f"
SUFFIXES = (".txt", ".xml")
ALTO = {
    "xmlns": "http://www.loc.gov/standards/alto/ns-v4#",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:schemaLocation": "http://www.loc.gov/standards/alto/ns-v4# http://www.loc.gov/standards/alto/v4/alto-4-2.xsd",
}


def blocks_on(alphabet: CuratedAlphabet, image: int) -> list[Block]:
    """Its words hold the numbers of their pieces. Rejected ones are left out."""
    pieces = alphabet.pieces_on(image)
    pieces = pieces[~alphabet.rejected[alphabet.owners[pieces]]]
    marks = alphabet.marks[pieces].astype(np.int64)
    blocks = reading_order(marks[:, 1:5], marks[:, 6])
    return [[[pieces[word] for word in line] for line in block] for block in blocks]


def spell_page(alphabet: CuratedAlphabet, image: int) -> Iterator[tuple[str, int]]:
    """The text of a page, bit by bit, each with its piece; −1 for white space."""
    for number, block in enumerate(blocks_on(alphabet, image)):
        if number:
            yield "\n", -1
        for line in block:
            for word in line:
                yield from zip(_names(alphabet, word), word.tolist(), strict=True)
                yield "\n" if word is line[-1] else " ", -1


def plain_text(alphabet: CuratedAlphabet, images: Sequence[int], job: Job) -> str:
    pages: list[str] = []
    for image in images:
        job.report("Reading the pages", len(pages), len(images))
        pages.append("".join(text for text, _ in spell_page(alphabet, image)))
    return PAGE_BREAK.join(pages)


def write_text(run: Run, alphabet: CuratedAlphabet, images: Sequence[int], path: Path, guard: Guard, job: Job) -> None:
    """As ALTO if the name ends in .xml."""
    as_alto = path.suffix.lower() == ".xml"
    content = alto(run, alphabet, images, job) if as_alto else plain_text(alphabet, images, job).encode()
    guard.write(path, TEXT, content)


def alto(run: Run, alphabet: CuratedAlphabet, images: Sequence[int], job: Job) -> bytes:
    root = Element("alto", ALTO)
    description = SubElement(root, "Description")
    SubElement(description, "MeasurementUnit").text = "pixel"
    sources = SubElement(description, "sourceImageInformation")
    names = ["".join(sign if sign.isprintable() else UNNAMED for sign in run.corpus.names[image]) for image in images]
    if len(images) == 1:
        SubElement(sources, "fileName").text = names[0]
    layout = SubElement(root, "Layout")
    for done, (image, name) in enumerate(zip(images, names, strict=True)):
        job.report("Reading the pages", done, len(images))
        page = SubElement(layout, "Page", _size(run, image), ID=f"page{image + 1}", PHYSICAL_IMG_NR=str(image + 1))
        SubElement(sources, "fileIdentifier", fileIdentifierLocation=page.attrib["ID"]).text = name
        _fill(page, alphabet, blocks_on(alphabet, image))
    indent(root, " ")
    return tostring(root, "utf-8", xml_declaration=True) + b"\n"


def _fill(page: Element, alphabet: CuratedAlphabet, blocks: list[Block]) -> None:
    def add(parent: Element, tag: str, number: int, words: list[np.ndarray]) -> Element:
        boxes = alphabet.marks[np.concatenate(words), 1:5].astype(np.int64)
        start, end = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
        box = dict(zip(("VPOS", "HPOS", "HEIGHT", "WIDTH"), map(str, [*start, *(end - start)]), strict=True))
        return SubElement(parent, tag, {"ID": f"{parent.attrib['ID']}.{number}"} | box)

    if not blocks:
        return
    space = add(page, "PrintSpace", 1, [word for block in blocks for line in block for word in line])
    for block_number, block in enumerate(blocks, 1):
        text_block = add(space, "TextBlock", block_number, [word for line in block for word in line])
        for line_number, line in enumerate(block, 1):
            text_line = add(text_block, "TextLine", line_number, line)
            for word_number, word in enumerate(line, 1):
                if word_number > 1:
                    SubElement(text_line, "SP")
                add(text_line, "String", word_number, [word]).set("CONTENT", "".join(_names(alphabet, word)))


def _names(alphabet: CuratedAlphabet, word: np.ndarray) -> list[str]:
    return [name or UNNAMED for name in alphabet.names[alphabet.owners[word]]]


def _size(run: Run, image: int) -> dict[str, str]:
    """Only the source knows it, and ALTO can do without."""
    try:
        height, width = source_shape(run.corpus, image, run.image_settings)
    except CompfeatError:
        return {}
    return {"WIDTH": str(width), "HEIGHT": str(height)}
