"""A small book with a known text, and a vocabulary for it that is built, not learned."""

from dataclasses import replace

import numpy as np
from PIL import Image

import compfeat_core as compfeat
from compfeat_core.tasks.read.vocabulary import LETTER, STROKE, WORD, Entry, EntryPart, SampledBands, Vocabulary, stamp

SKETCHES = {
    "o": "#####/#...#/#...#/#...#/#####",
    "t": "#####/..#../..#../..#../..#../..#..",
    "h": "#...#/#...#/#####/#...#/#...#/#...#",
    "z": "#####/...##/..##./.##../#####",
    "x": "..#../..#../#####/..#../..#..",
}
INKS = {
    name: np.kron([[c == "#" for c in row] for row in text.split("/")], np.ones((2, 2), bool))
    for name, text in SKETCHES.items()
}
PAGES = {"first/1.png": "hot zoo\nto hoz xot\n", "second/2.png": "tho oxo\nzoo\n"}
IDS = {"o": 1, "t": 2, "h": 3, "z": 4, "x": 4}
"""It confuses two letters. Every third o goes to a variant."""
O_VARIANT, TO, ZOOM, SHAPE = 5, 6, 2, (70, 160)
NAMES = {1: "o", 2: "t", 3: "h", 4: "z"}
NEW_PAGE, COARSE = "xz zox\noh\n", 60
TEXTS = (*PAGES.values(), NEW_PAGE)
SETTINGS = {"threshold": "otsu", "as_is": True, "max_side": max(SHAPE)}


def set_type(text):
    """Each letter, with its line, top and left in the image."""
    for line, words in enumerate(text.splitlines()):
        for place, letter in enumerate(words):
            if letter != " ":
                yield letter, line, 24 + 24 * line - len(INKS[letter]), 8 + 12 * place


def printed(folder, pages=PAGES):
    for name, text in pages.items():
        ink = np.zeros(SHAPE, bool)
        for letter, _, top, left in set_type(text):
            stamp(ink, INKS[letter], np.array([[top, left]]))
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.where(ink, 30, 220).astype(np.uint8).repeat(ZOOM, 0).repeat(ZOOM, 1)).save(folder / name)
    return folder


def vocabulary_of(pages=PAGES, ids=IDS):
    marks, starts, rings = [], [0], 0
    for text in pages.values():
        for letter, line, top, left in set_type(text):
            rings += letter == "o"
            entry = O_VARIANT if letter == "o" and rings % 3 == 0 else ids[letter]
            marks.append(
                (entry, *(ZOOM * np.array([top, left, *INKS[letter].shape])), 999 - 7 * (len(marks) % 9), line)
            )
        starts.append(len(marks))
    marks, starts, stroke = (
        np.array(marks, np.int64).reshape(-1, 7),
        np.array(starts),
        (EntryPart(0, 0, 0), EntryPart(0, 0, 2)),
    )
    entries = [Entry(np.ones((2, 2), bool), 50, (), kind=STROKE)]
    for entry in range(1, 6):
        letter, count = next((k for k, v in ids.items() if v == entry), "o"), int((marks[:, 0] == entry).sum())
        entries.append(Entry(INKS[letter], count, stroke, count, count, LETTER))
    entries[O_VARIANT] = replace(entries[O_VARIANT], variant_of=ids["o"])
    word = np.hstack([INKS["t"], np.pad(INKS["o"], ((2, 0), (2, 0)))])
    entries.append(Entry(word, 1, (EntryPart(ids["t"], 0, 0), EntryPart(ids["o"], 2, 12)), 1, 1, WORD))
    placements = np.column_stack([marks[:, 0], marks[:, 1:3] // ZOOM])
    placements[6 if pages is PAGES else [], 0] = TO
    sample = SampledBands(np.array([[0, 0, 0, *SHAPE]]), 100, 100, 0)
    return Vocabulary(tuple(entries), sample, (), placements, starts, marks, starts)


def book(folder):
    run = compfeat.learn(printed(folder), "images", **SETTINGS)
    return run.with_result("vocabulary", vocabulary_of())


def planted_vocabulary(corpus, settings, job, source, drawn):
    """Stands in for learning. It reads the book's pages in any order and at any size, and other ink not at all.

    With COARSE entries it confuses more letters, and each seed deals the ids anew.
    """
    pages = {}
    for image in range(len(corpus)):
        ink = corpus.pixels(image) == 0
        known = (
            text
            for text in TEXTS
            if all(ink[top + 1, left + 5] or ink[top + 1, left + 1] for *_, top, left in set_type(text))
        )
        pages[image] = next(known, "") if ink.mean() < 0.5 else ""
    ids = {"o": 1, "t": 2, "h": 2, "z": 1, "x": 2} if settings.max_entries == COARSE else IDS
    ids = {letter: (entry + settings.seed - 1) % 4 + 1 for letter, entry in ids.items()}
    learned = vocabulary_of(pages, ids)
    job.on_partial(replace(learned, placements=None, page_starts=None, marks=None, mark_starts=None))
    job.check()
    learned.marks[:, 1:5] *= corpus.boxes[0, 2] // (ZOOM * SHAPE[0])
    return learned
