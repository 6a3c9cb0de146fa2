"""The first two stages: loading the images, and holding some out."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.notebook import run_png
from compfeat_core.images import figures, report
from compfeat_core.images.corpus import NO_GROUP, UNLABELLED, Corpus, numbered
from compfeat_core.images.corrections.kinds import Correction
from compfeat_core.images.decoders import ARRAY, FILM
from compfeat_core.images.loading import load_corpus
from compfeat_core.images.relinking import check_sources, differences
from compfeat_core.images.settings import ARRAY_SETTINGS, FRAME_SETTINGS, IMAGE_PRESETS, ImageSettings, can_cut
from compfeat_core.images.sources import groups_by_path
from compfeat_core.images.split import Split, SplitSettings, copies_notice, split_corpus
from compfeat_core.job import Job
from compfeat_core.pipeline import (
    RUN,
    Aim,
    Data,
    Kind,
    Note,
    Run,
    Section,
    Settings,
    Stage,
    Step,
    require,
    require_array,
)
from compfeat_core.wording import counted, listed


class Images(Stage[ImageSettings, Corpus]):
    name, title = "images", "Images"
    help = "Each image, beside the black and white that the method sees of it."
    guidance = "No images are loaded. Press Run to read them with these settings, or add others from the Runs menu."
    settings, result, presets, figure_settings = ImageSettings, Corpus, IMAGE_PRESETS, (figures.ImageFocus,)
    command, step = RUN, Step(name, title, help, Aim.BEGIN)

    def make(self, run: Run, settings: ImageSettings, job: Job) -> Corpus:
        corpus = load_corpus(run.paths, settings, job, run.given)
        for notice in corpus.notices:
            job.on_warning(notice)
        if self.name in run.results:
            deliberate = {*settings.exclude, *self.made_with(run).exclude}
            if notice := differences(self.of(run), corpus, deliberate, run.name):
                job.on_warning(notice)
        return corpus

    def implied(self, before: Settings, changes: Data) -> Data:
        implied: Data = {"stroke_width": 0} if "max_side" in changes else {}
        implied |= {"labels": ()} if "groups" in changes else {}
        preset = {"threshold": "median"} | self.presets.get(changes["kind"], {}) if "kind" in changes else {}
        if not can_cut(before.with_values(preset | changes)):
            if changes.get("cuts", 1) > 1:
                raise CompfeatError("Several cuts need the median or local threshold, and two gray levels.")
            implied["cuts"] = 1
        return implied

    def reads(self, settings: ImageSettings) -> Data:
        """Of the symmetries, only polarity bears on how an image is cut."""
        read = settings.as_dict()
        return read | {"symmetry": "polarity"} if "polarity" in read.pop("symmetry") else read

    def fingerprint(self, result: Corpus) -> list[bytes | memoryview]:
        """The files may have changed, and so may a table of groups."""
        grouping = numbered(result.groups).tobytes() if len(set(result.groups)) > 1 else b""
        grouping += (result.group_numbers < 0).tobytes() * (UNLABELLED in result.groups)
        grouping += numbered(["", *result.unit_names]).tobytes() * any(result.unit_names)
        return ["".join(result.hashes).encode(), *(shard.data for shard in result.shards), grouping]

    def loss(self, run: Run, job: Job) -> str:
        notice = replace(check_sources(self.of(run), job), changed=()).notice(run.name, len(self.of(run)))
        return notice and f"{notice} The experiment holds their only copies, which reading the images again would lose."

    def attributes(self) -> dict[str, Callable[[Run], Any]]:
        return {"corpus": self.of, "image_settings": self.made_with, "_repr_png_": lambda run: partial(run_png, run)}

    def check(self, run: Run) -> None:
        corpus, count = self.of(run), len(self.of(run))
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

    def completed(self, run: Run) -> Corpus:
        corpus = self.of(run)
        ungrouped = run.paths and set(corpus.groups) == {NO_GROUP}
        return replace(corpus, groups=groups_by_path(corpus, run.paths)) if ungrouped else corpus

    def offered(self, run: Run) -> Data:
        """Those for films and arrays only where there may be some."""
        kinds = self.of(run).containers if self.name in run.results else {ARRAY, FILM}
        idle = [
            *ARRAY_SETTINGS * (ARRAY not in kinds),
            *FRAME_SETTINGS * (FILM not in kinds and not run.settings.sequences),
        ]
        offered = super().offered(run).items()
        return {"kind": run.settings.kind} | {
            name: value
            for name, value in offered
            if name != "symmetry" and (name not in idle or name in run.settings.altered)
        }

    def summary(self, run: Run) -> Data:
        corpus = self.of(run)
        images = zip(corpus.names, corpus.shapes.tolist(), corpus.groups, corpus.corrections.tolist(), strict=True)
        return {
            "images": [
                {"name": name, "height": height, "width": width, "group": group}
                | ({"corrections": [each.name.lower() for each in Correction(done) if each.name]} if done else {})
                for name, (height, width), group, done in images
            ],
            "skipped": [{"name": each.name, "reason": each.reason} for each in corpus.skipped],
        } | ({"notices": list(corpus.notices)} if corpus.notices else {})

    def empty_summary(self) -> Data:
        return {"images": [], "skipped": []}

    def lines(self, run: Run) -> list[str]:
        corpus = self.of(run)
        lines = [f"{run.name}: {counted(len(corpus), 'image')}, {len(corpus.skipped):,} skipped"]
        sizes = Counter(corpus.groups)
        if 1 < len(corpus.group_names) < len(corpus):
            lines.append(f"Groups: {listed([f'{name} ({size:,})' for name, size in sizes.items() if name])}")
        if sizes[UNLABELLED]:
            lines.append(f"Unlabelled: {counted(sizes[UNLABELLED], 'image')}")
        if shots := corpus.sequences():
            lines.append(f"Frames: {sum(map(len, shots)):,}, in {counted(len(shots), 'shot')}")
        return lines

    def warnings(self, run: Run) -> list[str]:
        return [f"Skipped {each.name}: {each.reason}" for each in self.of(run).skipped]

    def figures(self, run: Run) -> Iterator[Kind]:
        title = "An image and its binarized form"
        yield Kind("image", title, lambda request: figures.image_sheet(run, figures.chosen_image(request)), ("image",))
        if len(self.of(run).views) > 1:
            title = "An image's scales and cuts"
            yield Kind(
                "views", title, lambda request: figures.views_sheet(run, figures.chosen_image(request)), ("image",)
            )

    def tidied(self, run: Run, focus: Any) -> Data:
        return {"image": min(focus.image, len(self.of(run)))}

    def described(self, run: Run) -> str:
        return report.described(self.of(run), self.made_with(run))

    def notes(self, run: Run) -> Iterator[Note]:
        return report.notes(self.of(run), SPLIT.of(run).testing(self.of(run)) if run.coherent(SPLIT.name) else None)

    def sections(self, run: Run, job: Job) -> Iterator[Section]:
        yield Section.of_thesis(1, "sample images, with enlargements", partial(report.samples_sheet, run, job))


IMAGES = Images()


class HeldOut(Stage[SplitSettings, Split]):
    name, title, help = "split", "Held-out images", "Some source files, kept out of learning."
    settings, result, needs, command, step = SplitSettings, Split, (IMAGES,), RUN, None

    def make(self, run: Run, settings: SplitSettings, job: Job) -> Split:
        split = split_corpus(IMAGES.of(run), settings, job)
        if settings.holdout and (notice := copies_notice(IMAGES.of(run))):
            job.on_warning(notice)
        return split

    def reads(self, settings: SplitSettings) -> Data:
        return {"holdout": settings.holdout} | ({"seed": settings.seed} if settings.holdout else {})

    def training(self, run: Run) -> Corpus:
        return self.of(run).training(IMAGES.of(run))

    def testing(self, run: Run) -> Corpus | None:
        return self.of(run).testing(IMAGES.of(run))

    def attributes(self) -> dict[str, Callable[[Run], Any]]:
        return {"split": self.of, "training": self.training}

    def check(self, run: Run) -> None:
        if run.coherent(self.name):
            require_array("held-out images", self.of(run).held_out, (len(IMAGES.of(run)),), "b")

    def summary(self, run: Run) -> Data:
        names = [name for name, out in zip(IMAGES.of(run).names, self.of(run).held_out, strict=True) if out]
        return {"held_out": {"images": names}} if names else {}

    def lines(self, run: Run) -> list[str]:
        count = int(self.of(run).held_out.sum())
        return [f"Held out: {counted(count, 'image')}"] if count else []

    def described(self, run: Run) -> str:
        count = int(self.of(run).held_out.sum())
        return f"We held {counted(count, 'image')} out of learning." if count else ""


SPLIT = HeldOut()
