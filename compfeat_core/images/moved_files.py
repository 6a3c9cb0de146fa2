"""Whether a corpus's files are still where they were, and finding them again by their content."""

from dataclasses import dataclass, replace
from pathlib import Path

from compfeat_core.images.corpus import Corpus
from compfeat_core.images.loader.sources import find_sources
from compfeat_core.images.readers.file_kinds import named_as_image
from compfeat_core.images.readers.location import content_hash
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_names


@dataclass(frozen=True)
class SourceReport:
    """The names of the images whose files cannot be read, and of those whose files now hold something else."""

    missing: tuple[str, ...]
    changed: tuple[str, ...]

    def notice(self, run_name: str, total: int) -> str:
        """Empty if all is well."""
        fates = {"cannot be found": self.missing, "changed after loading": self.changed}
        return " ".join(
            f"{len(names):,} of the {total:,} images of {run_name} {fate}: {format_names(names)}."
            for fate, names in fates.items()
            if names
        )


def differences(before: Corpus, after: Corpus, deliberate: set[str], run_name: str) -> str:
    """Sentences on how two loadings differ in their files, but for those that were left out or put back."""

    def only_in(one: Corpus, other: Corpus) -> dict[str, str]:
        known = set(other.hashes)
        images = zip(one.names, one.paths, one.hashes, strict=True)
        return {
            name: path
            for name, path, digest in images
            if digest not in known and deliberate.isdisjoint((name, name.rpartition("#")[0]))
        }

    old, new, paths = only_in(before, after), only_in(after, before), (set(before.paths), set(after.paths))
    gone = tuple(name for name, path in old.items() if path not in paths[1])
    changed = tuple(name for name, path in old.items() if path in paths[1])
    notice = SourceReport(gone, changed).notice(run_name, len(before))
    if added := [name for name, path in new.items() if path not in paths[0]]:
        notice += (
            f" {run_name} now has {len(after):,} images where it had {len(before):,}; "
            f"{len(added):,} {'is' if len(added) == 1 else 'are'} new: {format_names(added)}."
        )
    return notice.strip()


def check_sources(corpus: Corpus, job: Job) -> SourceReport:
    """Read every file of the corpus, and list the images whose files are missing or changed."""
    current = _current_hashes(corpus, job)
    images = [image for image in zip(corpus.names, corpus.paths, corpus.hashes, strict=True) if image[1]]
    return SourceReport(
        missing=tuple(name for name, path, _ in images if current[path] is None),
        changed=tuple(name for name, path, digest in images if current[path] not in (None, digest)),
    )


def relink(corpus: Corpus, folder: str | Path, job: Job) -> Corpus:
    """Point each missing or changed image at a file under `folder` with the content it had, whatever its name."""
    current = _current_hashes(corpus, job)
    lost = {
        (path, digest)
        for path, digest in zip(corpus.paths, corpus.hashes, strict=True)
        if path and current[path] != digest
    }
    wanted = {digest for _, digest in lost}
    old_names = {Path(path).name for path, _ in lost}
    files = [source.location.path for source in find_sources([str(folder)], job)]
    # The likeliest first, so that the search can stop before it reads every film in the folder.
    files.sort(key=lambda path: (Path(path).name not in old_names, not named_as_image(path)))
    likeliest = sum(Path(path).name in old_names for path in files)
    first_with: dict[str, str] = {}
    namesakes: dict[tuple[str, str], str] = {}
    for done, (path, digest) in enumerate(zip(files, job.map(_hash_or_none, files), strict=True), 1):
        job.report("Looking for the images", done, len(files))
        if digest is not None and digest in wanted:
            first_with.setdefault(digest, path)
            namesakes.setdefault((Path(path).name, digest), path)
        if done >= likeliest and len(first_with) == len(wanted):
            break
    moved = {
        (path, digest): namesakes.get((Path(path).name, digest), first_with.get(digest, path)) for path, digest in lost
    }
    return replace(corpus, paths=tuple(moved.get(key, key[0]) for key in zip(corpus.paths, corpus.hashes, strict=True)))


def _current_hashes(corpus: Corpus, job: Job) -> dict[str, str | None]:
    files = [path for path in dict.fromkeys(corpus.paths) if path]
    hashes: dict[str, str | None] = {}
    for path, digest in zip(files, job.map(_hash_or_none, files), strict=True):
        hashes[path] = digest
        job.report("Checking the images", len(hashes), len(files))
    return hashes


def _hash_or_none(path: str) -> str | None:
    try:
        return content_hash(path)
    except OSError:
        return None
