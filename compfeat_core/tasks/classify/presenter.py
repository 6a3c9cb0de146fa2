"""How the classes are shown: their JSON, text, figures and methods."""

from collections.abc import Iterator

from compfeat_core.images.figures import ImageFocus
from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation import Aim, FigureSpec, Presenter, Step
from compfeat_core.tasks.classify import figures
from compfeat_core.tasks.classify.descriptions import WORDS
from compfeat_core.tasks.classify.evidence import hierarchy_with_wholes
from compfeat_core.tasks.classify.result import Classes
from compfeat_core.tasks.classify.stage import CLASSES
from compfeat_core.tasks.features.ridge import FOLDS, judgement
from compfeat_core.text import format_count, format_names

TOO_WIDE = 0.4
"""An interval of the accuracy that is wider tells little."""


class ClassesPresenter(Presenter):
    stage = CLASSES
    help = "Label a few images, and every other gets a class, a confidence and a reason."
    guidance = "Press Run to learn from the images. Then label a few, unless subfolders have done so already."
    figure_settings = (ImageFocus,)
    command = "classify"
    step = Step(stage.name, stage.title, help, Aim.CLASSIFY)

    def finding(self, run: Run) -> str:
        found = run.classes
        if not found.classifier:
            return "Label images of at least two classes, and the others will follow."
        guessed = int((found.labels < 0).sum())
        done = f"Sorted {format_count(guessed, 'image')} into {len(found.names):,} classes. " * bool(guessed)
        if not (test := found.evaluation):
            return (
                f"{done}There are too few labels to tell how well, so the confidences are rough: "
                "that takes two independent labels in each of two classes."
            )
        where = " of the run that learned them" * CLASSES.is_applied(run)
        pixels = f"raw pixels give {found.by_pixels.accuracy:.1%} and " if found.by_pixels else ""
        few = " There are too few labels to tell closely." * (test.interval[1] - test.interval[0] > TOO_WIDE)
        return (
            f"{done}On {test.confusion.sum():,} held-out labels{where} the accuracy is {test.accuracy:.1%} "
            f"(95% interval {test.interval[0]:.1%} to {test.interval[1]:.1%}), where {pixels}chance is "
            f"{test.chance:.1%}. {judgement(test, found.by_size)}{few}"
        )

    def summary(self, run: Run) -> Data:
        found, images = run.classes, run.corpus.names
        test, guesses = found.evaluation, found.guesses
        classifier = {
            "names": list(found.names),
            "labelled": int((found.labels >= 0).sum()),
            "descriptions": found.classifier.mix if found.classifier else {},
            "accuracy": test and test.accuracy,
            "interval": test and list(test.interval),
            "chance": test and test.chance,
            "pixels": found.by_pixels and found.by_pixels.accuracy,
            "size_alone": found.by_size and found.by_size.accuracy,
            "beats_chance": found.beats_chance,
            "confusion": test.confusion.tolist() if test else [],
            "mistakes": [{"image": images[at], "class": found.names[guesses[at]]} for at in found.mistakes],
            "label_next": [images[at] for at in found.suggested],
        }
        rows = [dict(zip(figures.COLUMNS, row, strict=True)) for row in figures.class_rows(run)]
        return {self.name: rows, "classifier": classifier}

    def lines(self, run: Run) -> Iterator[str]:
        if (found := run.classes).classifier:
            yield f"\n{choice_text(found)}"
            yield from (figures.class_heading(found, of) for of in range(len(found.names)))

    def warnings(self, run: Run) -> list[str]:
        found = run.classes
        rows = found.evaluation.confusion.tolist() if found.evaluation else []
        names = [name for name, row in zip(found.names, rows, strict=False) if not any(row)]
        return [*found.notices, *[f"Too few labels to test: {format_names(names)}." for _ in names[:1]]]

    def methods_text(self, run: Run) -> str:
        return (
            f"Images were classified by ridge regression. {choice_text(run.classes)} The description, the penalty and "
            f"the confidences' scale were chosen by leaving out one unit at a time, within each of {FOLDS} folds."
        )

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        found = run.classes
        if found.names:
            yield FigureSpec("classes", "Classes", lambda _: figures.classes_sheet(run))
        if len(found.suggested):
            yield FigureSpec("label-next", "Worth labelling next", lambda _: figures.suggestions_sheet(run))
        if found.evaluation and not CLASSES.is_applied(run):
            yield FigureSpec("confusion", "Confusions", lambda _: figures.confusion_sheet(run))
            yield FigureSpec("mistakes", "Mistakes", lambda _: figures.mistakes_sheet(run))
        if hierarchy_with_wholes(run):
            yield FigureSpec("wholes-to-name", "Wholes to name", lambda asked: figures.wholes_sheet(run, asked.job))
        if found.classifier:
            yield FigureSpec("why", "Why an image has its class", figures.why_sheet, ("image",))


def choice_text(found: Classes) -> str:
    """A sentence on how the images are described."""
    words = [WORDS[name] for name in found.classifier.mix] if found.classifier else []
    return f"A typical image is {found.describer.content}, and is described by {' and by '.join(words)}." * bool(words)
