"""How the results of this folder are shown: their JSON, text, figures and methods."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from compfeat_core.images import figures, report
from compfeat_core.images.corpus import UNLABELLED
from compfeat_core.images.corrections.flags import Correction
from compfeat_core.images.readers.dispatch import ARRAY, FILM
from compfeat_core.images.settings import ARRAY_SETTINGS, FRAME_SETTINGS
from compfeat_core.images.stage import IMAGES, SPLIT
from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation import FigureSettings, FigureSpec, Note, Presenter, ReportSection, Step
from compfeat_core.runtime.job import Job
from compfeat_core.stages import Aim
from compfeat_core.text import format_count, format_names


class ImagesPresenter(Presenter):
    stage = IMAGES
    help = "Each image, beside the black and white that the method sees of it."
    guidance = "No images are loaded. Press Run to read them with these settings, or add others from the Runs menu."
    figure_settings = (figures.ImageFocus,)
    command = "run"
    step = Step(stage.name, stage.title, help, Aim.BEGIN)

    def form_settings(self, run: Run) -> Data:
        """Those for films and arrays only where there may be some."""
        kinds = run.corpus.containers if self.name in run.results else {ARRAY, FILM}
        idle = [
            *ARRAY_SETTINGS * (ARRAY not in kinds),
            *FRAME_SETTINGS * (FILM not in kinds and not run.settings.sequences),
        ]
        offered = super().form_settings(run).items()
        return {"kind": run.settings.kind} | {
            name: value
            for name, value in offered
            if name != "symmetry" and (name not in idle or name in run.settings.altered)
        }

    def finding(self, run: Run) -> str:
        corpus = run.corpus
        groups = f" in {len(corpus.group_names):,} groups" * (1 < len(corpus.group_names) < len(corpus))
        skipped = f", and skipped {len(corpus.skipped):,}" * bool(corpus.skipped)
        return f"Read {format_count(len(corpus), 'image')}{groups}{skipped}."

    def summary(self, run: Run) -> Data:
        corpus = run.corpus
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
        corpus = run.corpus
        lines = [f"{run.name}: {format_count(len(corpus), 'image')}, {len(corpus.skipped):,} skipped"]
        sizes = Counter(corpus.groups)
        if 1 < len(corpus.group_names) < len(corpus):
            lines.append(f"Groups: {format_names([f'{name} ({size:,})' for name, size in sizes.items() if name])}")
        if sizes[UNLABELLED]:
            lines.append(f"Unlabelled: {format_count(sizes[UNLABELLED], 'image')}")
        if shots := corpus.sequences():
            lines.append(f"Frames: {sum(map(len, shots)):,}, in {format_count(len(shots), 'shot')}")
        return lines

    def warnings(self, run: Run) -> list[str]:
        return [f"Skipped {each.name}: {each.reason}" for each in run.corpus.skipped]

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        title = "An image and its binarized form"
        yield FigureSpec(
            "image", title, lambda request: figures.image_sheet(run, figures.chosen_image(request)), ("image",)
        )
        if len(run.corpus.views) > 1:
            title = "An image's scales and cuts"
            yield FigureSpec(
                "views", title, lambda request: figures.views_sheet(run, figures.chosen_image(request)), ("image",)
            )

    def repair_focus(self, run: Run, focus: FigureSettings) -> Data:
        return {"image": min(focus.image, len(run.corpus))}

    def methods_text(self, run: Run) -> str:
        return report.described(run.corpus, self.stage.made_with(run))

    def notes(self, run: Run) -> Iterator[Note]:
        return report.notes(run.corpus, run.split.testing(run.corpus) if run.coherent(SPLIT.name) else None)

    def sections(self, run: Run, job: Job) -> Iterator[ReportSection]:
        yield ReportSection.of_thesis(1, "sample images, with enlargements", partial(report.samples_sheet, run, job))


class SplitPresenter(Presenter):
    stage = SPLIT
    help = "Some source files, kept out of learning."
    command = "run"
    step = None

    def summary(self, run: Run) -> Data:
        names = [name for name, out in zip(run.corpus.names, run.split.held_out, strict=True) if out]
        return {"held_out": {"images": names}} if names else {}

    def lines(self, run: Run) -> list[str]:
        count = int(run.split.held_out.sum())
        return [f"Held out: {format_count(count, 'image')}"] if count else []

    def methods_text(self, run: Run) -> str:
        count = int(run.split.held_out.sum())
        return f"We held {format_count(count, 'image')} out of learning." if count else ""
