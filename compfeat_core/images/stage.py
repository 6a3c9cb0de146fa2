"""The first two stages: loading the images, and holding some out."""

from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import NO_GROUP, UNLABELLED, Corpus, number_keys
from compfeat_core.images.correction_flags import Correction
from compfeat_core.images.loader.load import load_corpus
from compfeat_core.images.loader.sources import groups_by_path
from compfeat_core.images.moved_files import check_sources, differences
from compfeat_core.images.readers.file_kinds import ARRAY, FILM, container_kind, suffix_of
from compfeat_core.images.settings import IMAGE_PRESETS, ImageSettings, can_cut
from compfeat_core.images.split import Split, SplitSettings, copies_notice, split_corpus
from compfeat_core.pipeline import Data, Run, Settings, Stage, require, require_array
from compfeat_core.runtime.files import SAMPLE_PREFIX
from compfeat_core.runtime.job import Job


class ImagesStage(Stage[ImageSettings, Corpus]):
    name, title = "images", "Images"
    default = True
    presets = IMAGE_PRESETS

    def make(self, run: Run, settings: ImageSettings, job: Job) -> Corpus:
        corpus = load_corpus(run.paths, settings, job, run.arrays)
        for notice in corpus.notices:
            job.on_warning(notice)
        if self.name in run.results:
            deliberate = {*settings.exclude, *self.made_with(run).exclude}
            if notice := differences(run.corpus, corpus, deliberate, run.name):
                job.on_warning(notice)
        return corpus

    def implied_settings(self, before: Settings, changes: Data) -> Data:
        implied: Data = {"stroke_width": 0} if "max_side" in changes else {}
        implied |= {"labels": ()} if "groups" in changes else {}
        preset = {"threshold": "median"} | self.presets.get(changes["kind"], {}) if "kind" in changes else {}
        if not can_cut(before.with_values(preset | changes)):
            if changes.get("cuts", 1) > 1:
                raise CompfeatError("Several cuts need the median or local threshold, and two gray levels.")
            implied["cuts"] = 1
        return implied

    def effective_settings(self, settings: ImageSettings) -> Data:
        """Of the symmetries, only polarity bears on how an image is cut."""
        read = settings.as_dict()
        return read | {"symmetry": "polarity"} if "polarity" in read.pop("symmetry") else read

    def fingerprint(self, result: Corpus) -> list[bytes | memoryview]:
        """The files may have changed, and so may a table of groups."""
        grouping = number_keys(result.groups).tobytes() if len(set(result.groups)) > 1 else b""
        grouping += (result.group_numbers < 0).tobytes() * (UNLABELLED in result.groups)
        grouping += number_keys(["", *result.unit_names]).tobytes() * any(result.unit_names)
        return ["".join(result.hashes).encode(), *(shard.data for shard in result.shards), grouping]

    def loss(self, run: Run, job: Job) -> str:
        notice = replace(check_sources(run.corpus, job), changed=()).notice(run.name, len(run.corpus))
        return notice and f"{notice} The experiment holds their only copies, which reading the images again would lose."

    def check(self, run: Run) -> None:
        corpus, count = run.corpus, len(run.corpus)
        require("sources", count == len(corpus.paths) == len(corpus.hashes) and corpus.gray_levels in (2, 3))
        require("views", 0 < corpus.scales * corpus.cuts < 100 and corpus.cuts % 2 == 1)
        require_array("pages", corpus.pages, (count,), "iu", 0)
        require_array("image sizes", corpus.shapes, (count, 2), "iu", 1, 2**30)
        require_array("image boxes", corpus.boxes, (count, 4), "iu", 0)
        require("groups", count == len(corpus.groups) == len(corpus.members) == len(corpus.unit_names))
        require_array("corrections", corpus.corrections, (count,), "iu", 0)
        require_array("origins", corpus.origins, (count,), "iu", 0)
        require_array("frames", corpus.previous, (count,), "i", -1, np.arange(count) - 1)
        for shard, starts in zip(corpus.shards, corpus.byte_starts, strict=True):
            require("pixels", shard.dtype == "uint8" and shard.shape == (starts[-1],))

    def fill_in_loaded(self, run: Run) -> Corpus:
        corpus = run.corpus
        if corpus.misread is None:
            corpus = replace(corpus, misread=_may_be_misread(corpus, self.made_with(run)))
        ungrouped = run.paths and set(corpus.groups) == {NO_GROUP}
        return replace(corpus, groups=groups_by_path(corpus, run.paths)) if ungrouped else corpus

    def is_older(self, result: Corpus) -> bool:
        return bool(result.misread)


def _may_be_misread(corpus: Corpus, settings: ImageSettings) -> bool:
    """Whether a corpus of format 1 or 2 has sources of a kind that those releases sometimes read wrongly.

    Those are films other than the samples, MAT-files, scanned or scaled PDF pages, and tables of groups with accents
    or apostrophes: in the groups, or in the names if some found no partner.
    """
    own = np.array([bool(path) and not path.startswith(SAMPLE_PREFIX) for path in corpus.paths])
    files = {member or path for path, member in compress(zip(corpus.paths, corpus.members, strict=True), own)}
    if any(container_kind(file) == FILM or suffix_of(file) == "mat" for file in files):
        return True
    if (corpus.previous[own] >= 0).any() and not settings.sequences:  # a film whose name does not tell
        return True
    if (corpus.corrections & (Correction.OWN_PIXELS | Correction.USER_UNIT)).any():
        return True
    if not settings.groups or container_kind(settings.groups) == ARRAY:
        return False
    unmatched = [notice for notice in corpus.notices if Path(settings.groups).name in notice]
    text = "".join([*corpus.groups, *unmatched, *(corpus.names if unmatched else ())])
    return not text.isascii() or "'" in text


IMAGES = ImagesStage()


class SplitStage(Stage[SplitSettings, Split]):
    name, title = "split", "Held-out images"
    default = True
    needs = (IMAGES,)

    def make(self, run: Run, settings: SplitSettings, job: Job) -> Split:
        split = split_corpus(run.corpus, settings, job)
        if settings.holdout and (notice := copies_notice(run.corpus)):
            job.on_warning(notice)
        return split

    def effective_settings(self, settings: SplitSettings) -> Data:
        return {"holdout": settings.holdout} | ({"seed": settings.seed} if settings.holdout else {})

    def training(self, run: Run) -> Corpus:
        return run.split.training(run.corpus)

    def testing(self, run: Run) -> Corpus | None:
        return run.split.testing(run.corpus)

    def check(self, run: Run) -> None:
        if run.coherent(self.name):
            require_array("held-out images", run.split.held_out, (len(run.corpus),), "b")


SPLIT = SplitStage()
