"""Each image as the method sees it, as a PNG file."""

import re
import unicodedata
from pathlib import Path

from compfeat_core.images.corpus import Corpus
from compfeat_core.io.outputs import Guard, marked_png
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job

FORBIDDEN_IN_NAMES = re.compile(r'[\x00-\x1f<>:"\\|?*]')
BINARIZED = marked_png("Compfeat binarized image", "a binarized image")
MAX_STEM_BYTES = 230
"""Most disks allow 255 bytes to a name; the rest is for a page, a number and the suffix."""


def write_binarized(run: Run, folder: str | Path, job: Job, *, force: bool = False) -> list[str]:
    """The file written for each image, relative to `folder`. A source is never replaced: its name is passed over."""
    folder, corpus = Path(folder), run.corpus
    guard = Guard([run], force=force)
    files = _file_names(corpus, folder, guard)
    for file in job.track("Checking the folder", files) if folder.is_dir() else ():
        guard.check_replaceable(folder / file, BINARIZED)

    def write(image: int) -> str:
        pixels = corpus.pixels(image)
        tones = pixels > 0 if corpus.gray_levels == 2 else (pixels * 127.5).round().astype("uint8")
        guard.write_png(folder / files[image], BINARIZED, tones)
        return files[image]

    return list(job.track("Writing images", job.map(write, range(len(corpus))), len(corpus)))


def _file_names(corpus: Corpus, folder: Path, guard: Guard) -> list[str]:
    stems = [_stem(name) for name in corpus.names]
    taken = {_casefold(parent.as_posix()) for stem in stems for parent in Path(stem).parents}
    files = []
    for stem in stems:
        file, number = f"{stem}.png", 1
        while _casefold(file) in taken or guard.is_input(folder / file):
            number += 1
            file = f"{stem} ({number}).png"
        taken.add(_casefold(file))
        files.append(file)
    return files


def _stem(name: str) -> str:
    """ "scans/a.tif#2" gives "scans/a-2". Whatever the name, the result stays inside the folder."""
    *folders, last = (part if part.strip(".") else "_" for part in FORBIDDEN_IN_NAMES.sub("_", name).split("/"))
    file, page = re.split(r"#(?=\d+$)|$", last, maxsplit=1)
    parts = [part.encode()[:MAX_STEM_BYTES].decode(errors="ignore") for part in (*folders, Path(file).stem)]
    return "/".join(parts) + (f"-{page}" if page else "")


def _casefold(file: str) -> str:
    """Equal for names that some disks do not tell apart."""
    return unicodedata.normalize("NFC", file).casefold()
