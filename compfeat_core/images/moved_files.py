"""Whether a corpus's files are still where they were, and finding them again by their content."""

from dataclasses import dataclass, replace
from pathlib import Path

from compfeat_core.images.corpus import Corpus
from compfeat_core.images.loader.sources import find_sources
from compfeat_core.images.readers.file_kinds import named_as_image
from compfeat_core.runtime.files import content_hash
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
        missing=tuple(name for name, path, _ in images if not current[path]),
        changed=tuple(name for name, path, digest in images if current[path] not in ("", digest)),
    )


def relink(corpus: Corpus, folder: str | Path, job: Job) -> Corpus:
    """Point each missing or changed image at a file under `folder` with the content it had, whatever its name."""
    current = _current_hashes(corpus, job)
    sources = list(zip(corpus.paths, corpus.hashes, strict=True))
    lost = {(path, digest) for path, digest in sources if path and current[path] != digest}
    old_names, unfound = {Path(path).name for path, _ in lost}, {digest for _, digest in lost}
    files = [source.location.path for source in find_sources([str(folder)], job)]
    # The likeliest first, so that the search can stop before it reads every film in the folder.
    files.sort(key=lambda path: (Path(path).name not in old_names, not named_as_image(path)))
    found: dict[tuple[str, str], str] = {}  # by their content, with their names and without
    digests = job.map(_hash_if_readable, files)
    for path, digest in zip(job.track("Looking for the images", files), digests, strict=True):
        found.setdefault((digest, Path(path).name), path)
        found.setdefault((digest, ""), path)
        unfound.discard(digest)
        if not unfound and Path(path).name not in old_names:
            break
    moved = {(path, digest): found.get((digest, Path(path).name)) or found.get((digest, "")) for path, digest in lost}
    return replace(corpus, paths=tuple(moved.get(source) or source[0] for source in sources))


def _current_hashes(corpus: Corpus, job: Job) -> dict[str, str]:
    files = [path for path in dict.fromkeys(corpus.paths) if path]
    return dict(zip(job.track("Checking the images", files), job.map(_hash_if_readable, files), strict=True))


def _hash_if_readable(path: str) -> str:
    try:
        return content_hash(path)
    except OSError:
        return ""
