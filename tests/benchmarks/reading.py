"""How well and how fast books are read from one typed page: python -m tests.benchmarks.reading BOOK...

Each is a folder of pages, with BOOK.json beside it, as in the reference corpora. With --pages N, the first is instead
lengthened to N pages, for the time and the memory that a whole book takes.
"""

import argparse
import json
import tempfile
import time
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import compfeat_core as compfeat
from compfeat_core.tasks.read.curation.alphabet import DOUBTFUL
from compfeat_core.tasks.read.stage import VOCABULARY
from compfeat_core.tasks.read.text.transcript import differences, page_lines

MEASURES = {
    "characters": lambda text: "".join(text.split()),
    "with spaces": lambda x: " ".join(x.split()),
    "words": str.split,
}


def texts_of(book):
    pages = json.loads(book.with_suffix(".json").read_text("utf-8"))
    return [unicodedata.normalize("NFC", "\n".join(line["text"] for line in pages[name])) for name in sorted(pages)]


def edits(read, true):
    """Levenshtein's distance."""
    true, row = np.array(list(true)), np.arange(len(true) + 1)
    steps = row.copy()
    for sign in read:
        row = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (true != sign)))
        row = np.minimum.accumulate(row - steps) + steps
    return row[-1]


def timed(work):
    wall, used = time.perf_counter(), time.process_time()
    result = work()
    return result, f"{time.perf_counter() - wall:.1f} s ({time.process_time() - used:.1f} s of processor time)"


def doubt_marks(run, texts):
    """The shares that are marked as doubtful, of all the glyphs of the later pages and of the wrong ones."""
    alphabet, marked, wrong = VOCABULARY.alphabet(run), [], []
    for image, text in enumerate(texts, 1):
        glyphs = [glyph for line in page_lines(alphabet, image) for glyph in line.glyphs]
        signs = [replace(glyph, text=sign) for glyph in glyphs for sign in glyph.text.strip()]
        marked += [sign.chance < DOUBTFUL for sign in signs]
        for tag, start, stop, _, _ in differences(signs, "".join(text.split())):
            wrong += [sign.chance < DOUBTFUL for sign in signs[start:stop] if tag != "equal"]
    return f"marked {np.mean(marked):.1%}, and {np.mean(wrong):.0%} of the {len(wrong)} wrong"


def accuracy(book):
    first, *others = texts_of(book)
    run = compfeat.curate(compfeat.learn(book, "vocabulary"), text=first, image=1)
    read = [compfeat.transcribe(run, image=number + 2) for number in range(len(others))]
    shares = {
        name: sum(map(edits, map(cut, read), map(cut, others))) / sum(map(len, map(cut, others)))
        for name, cut in MEASURES.items()
    }
    took = timed(lambda: compfeat.curate(run, text=max(others[0].splitlines(), key=len)))[1]
    wrong = (f"{name} {share:.2%}" for name, share in shares.items())
    print(book.name, *wrong, doubt_marks(run, others), f"one more line {took}", sep="; ")


def whole_book(book, count):
    import resource  # which Windows lacks

    with tempfile.TemporaryDirectory() as folder:
        pages = [Image.open(path) for path in sorted(book.iterdir())]
        for number in range(count):  # each is cropped otherwise, so that no two are the same
            page, (down, across) = pages[number % len(pages)], divmod(number // len(pages), 9)
            page.crop((across, down, page.width, page.height)).save(Path(folder, f"{number + 1}.jpg"), quality=90)
        run, learning = timed(lambda: compfeat.learn(folder, "vocabulary"))
        reading = timed(lambda: compfeat.transcribe(compfeat.curate(run, text=texts_of(book)[0], image=1)))[1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{count} pages: letters {learning}; text {reading}; at most {peak:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("books", nargs="+", type=Path)
    parser.add_argument("--pages", type=int)
    options = parser.parse_args()
    if options.pages:
        whole_book(options.books[0], options.pages)
    else:
        for each in options.books:
            accuracy(each)
