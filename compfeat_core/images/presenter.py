"""How the results of this folder are shown: their JSON, text, figures and methods."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from compfeat_core.images import figures
from compfeat_core.images.corpus import UNLABELLED, Corpus
from compfeat_core.images.correction_flags import Correction
from compfeat_core.images.loader.frames import CAPPED
from compfeat_core.images.readers.file_kinds import ARRAY, FILM
from compfeat_core.images.settings import ARRAY_SETTINGS, FRAME_SETTINGS, ImageSettings
from compfeat_core.images.stage import IMAGES, SPLIT
from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation import Aim, FigureSettings, FigureSpec, Note, Presenter, ReportSection, Step
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_count, format_names, format_percent

MAX_NAMES = 200
THRESHOLDS = {
    "median": "at their median",
    "otsu": "by Otsu's method [@otsu1979]",
    "sauvola": "by an adaptive threshold [@sauvola2000]",
    "local": "against each pixel's surroundings",
}


class ImagesPresenter(Presenter):
    stage = IMAGES
    help = "Each image, beside the black and white that the method sees of it."
    guidance = "No images are loaded. Press Run to read them with these settings, or add others from the File menu."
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
        corpus, settings = run.corpus, self.stage.made_with(run)
        steps = (
            f", less {format_percent(settings.crop)} of each side" * bool(settings.crop),
            ", inverted" * settings.invert,
            f", of at most {settings.max_side:,} pixels a side" * bool(settings.max_side),
            f", reduced until strokes were at most {settings.stroke_width:g} pixels wide" * bool(settings.stroke_width),
        )
        cut = f"binarized {THRESHOLDS[settings.threshold]}" if corpus.gray_levels == 2 else "cut at their terciles"
        return (
            f"We took {format_count(len(corpus), 'image')}{''.join(steps)}.{_frames_text(corpus, settings)} "
            f"For all but gray-level models, images were {cut}."
        )

    def notes(self, run: Run) -> Iterator[Note]:
        corpus = run.corpus
        used = [", ".join(_first_items(corpus.names))]
        if run.coherent(SPLIT.name) and (held_out := run.split.testing(corpus)):
            used.append(f"Held out from learning: {', '.join(_first_items(held_out.names))}")
        yield Note(f"{format_count(len(corpus), 'image')} used", tuple(used))
        if corpus.notices:
            yield Note("Corrected, assumed or passed over", _first_items(corpus.notices))
        if reasons := [f"{each.name}: {each.reason}" for each in corpus.skipped]:
            yield Note(f"{len(reasons):,} skipped", _first_items(reasons))

    def sections(self, run: Run, job: Job) -> Iterator[ReportSection]:
        yield ReportSection.of_thesis(1, "sample images, with enlargements", partial(figures.samples_sheet, run, job))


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


def _first_items(items: Sequence[str]) -> tuple[str, ...]:
    return (*items[:MAX_NAMES], *([f"and {len(items) - MAX_NAMES:,} more"] if len(items) > MAX_NAMES else []))


def _frames_text(corpus: Corpus, settings: ImageSettings) -> str:
    """A sentence, after a space, on which frames were taken; empty if all were, or there is no film."""
    capped = any(CAPPED in notice for notice in corpus.notices)
    whole = (settings.first_frame, settings.last_frame, settings.frame_step) == (1, 0, 1) and not capped
    if whole or not (capped or settings.sequences or corpus.has_film):
        return ""
    step = "every frame" if settings.frame_step == 1 else f"one frame in {settings.frame_step:,}"
    last = f" to frame {settings.last_frame:,}" * bool(settings.last_frame)
    limit = f", and stopped after {format_count(settings.max_frames, 'frame')}" * capped
    return f" Of each film we took {step} from frame {settings.first_frame:,}{last}{limit}."
