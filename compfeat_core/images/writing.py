"""Each image as the method sees it, as a PNG file."""

import re
import unicodedata
from pathlib import Path

from PIL import Image

from compfeat_core.errors import CompfeatError
from compfeat_core.files import replacing
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.protection import has_content, identity, is_left_out, refuse_to_replace, source_identities
from compfeat_core.images.sources import as_text
from compfeat_core.job import Job
from compfeat_core.pipeline import Run

FORBIDDEN_IN_NAMES = re.compile(r'[\x00-\x1f<>:"\\|?*]')
TONES = [(tone,) * 3 for tone in (0, 128, 255)]
MAX_STEM_BYTES = 230
"""Most disks allow 255 bytes to a name; the rest is for a page, a number and the suffix."""


def write_binarized(run: Run, folder: str | Path, job: Job, *, force: bool = False) -> list[str]:
    """The file written for each image, relative to `folder`. A source is never replaced: its name is passed over."""
    folder, corpus = Path(folder), run.corpus
    files = _file_names(corpus, folder, source_identities(run))

    def check(file: str) -> None:
        if has_content(target := folder / file) and (is_left_out(target, run) or not _is_binarized(target)):
            raise refuse_to_replace(target, "is not a binarized image that was written earlier")

    for done, _ in enumerate(job.map(check, () if force or not folder.is_dir() else files)):
        job.report("Checking the folder", done, len(files))

    def write(image: int) -> None:
        pixels = corpus.pixels(image)
        target = folder / files[image]
        target.parent.mkdir(parents=True, exist_ok=True)
        tones = pixels > 0 if corpus.gray_levels == 2 else (pixels * 127.5).round().astype("uint8")
        with replacing(target, durable=False) as file:
            Image.fromarray(tones).save(file, "png")

    try:
        for done, _ in enumerate(job.map(write, range(len(corpus))), 1):
            job.report("Writing images", done, len(corpus))
    except OSError as error:
        raise CompfeatError(f"The images cannot be written to {as_text(str(folder))}: {error.strerror}.") from None
    return files


def _is_binarized(file: Path) -> bool:
    try:
        with Image.open(file, formats=["png"]) as image:
            tones = image.convert("RGB").getcolors(3)
            return bool(tones) and all(tone in TONES for _, tone in tones or ())
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def _file_names(corpus: Corpus, folder: Path, sources: set[tuple[int, int] | None]) -> list[str]:
    stems = [_stem(name) for name in corpus.names]
    taken = {_folded(parent.as_posix()) for stem in stems for parent in Path(stem).parents}
    files = []
    for stem in stems:
        file, number = f"{stem}.png", 1
        while _folded(file) in taken or identity(folder / file) in sources:
            number += 1
            file = f"{stem} ({number}).png"
        taken.add(_folded(file))
        files.append(file)
    return files


def _stem(name: str) -> str:
    """ "scans/a.tif#2" gives "scans/a-2". Whatever the name, the result stays inside the folder."""
    *folders, last = (part if part.strip(".") else "_" for part in FORBIDDEN_IN_NAMES.sub("_", name).split("/"))
    file, page = re.split(r"#(?=\d+$)|$", last, maxsplit=1)
    parts = [part.encode()[:MAX_STEM_BYTES].decode(errors="ignore") for part in (*folders, Path(file).stem)]
    return "/".join(parts) + (f"-{page}" if page else "")


def _folded(file: str) -> str:
    """Equal for names that some disks do not tell apart."""
    return unicodedata.normalize("NFC", file).casefold()
