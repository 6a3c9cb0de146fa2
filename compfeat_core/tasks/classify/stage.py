"""The classes as a stage. What is learned without labels is kept, so a change of labels only refits."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.anchors import page_keys
from compfeat_core.images.corpus import number_keys
from compfeat_core.images.split import copies_notice, independent_units
from compfeat_core.images.stage import IMAGES
from compfeat_core.io.tables import normalize_name
from compfeat_core.parts.settings import PartSettings
from compfeat_core.pipeline import Run, Stage, require, require_array
from compfeat_core.runtime.job import Job, serial_blas
from compfeat_core.tasks.classify.classifier import fit_classifier, suggest
from compfeat_core.tasks.classify.descriptions import WORDS, Descriptions, descriptions_of
from compfeat_core.tasks.classify.labels import Label, Labelling, replay
from compfeat_core.tasks.classify.result import Classes
from compfeat_core.tasks.features.describer import check_describer, learn_describer
from compfeat_core.tasks.features.ridge import evaluate_size, fit_ridge, sample_classes, softmax
from compfeat_core.text import format_count

MOST_FITTED, MOST_CLASSES = 3000, 1000


class ClassesStage(Stage[PartSettings, Classes]):
    name, title = "classes", "Classes"
    needs = (IMAGES,)
    applies = True
    statement, statement_noun = Label, "label"

    def make(self, run: Run, settings: PartSettings, job: Job) -> Classes:
        with serial_blas():
            if run.learned and self.is_applied(run):
                return _applied(run.learned.classes, run, job)
            if len((labelling := self.labelling(run)).names) > MOST_CLASSES:
                raise CompfeatError(f"There are {len(labelling.names):,} classes, and the most is {MOST_CLASSES:,}.")
            kept = run.can_resume(self.name) and self.made_with(run) == settings
            describer = run.classes.describer if kept else learn_describer(run, settings, job)
            return _fitted(descriptions_of(describer, run.corpus, run.image_settings), labelling, run, job)

    def labelling(self, run: Run) -> Labelling:
        """The labels as they are now, which the result may not have caught up with."""
        return replay(run.corpus, run.statements.get(self.name, ()))

    def with_label(self, run: Run, images: Iterable[int], name: str, *, by_whole: bool = False) -> Run:
        """The run with these images put in a class, or in none, and its classes to be fitted again."""
        if self.is_applied(run):
            raise CompfeatError("These images are classified by what another run learned: give labels in that run.")
        label = Label(page_keys(run.corpus)[list(images)], normalize_name(name), by_whole)
        run = replace(run, statements=run.statements | {self.name: (*run.statements.get(self.name, ()), label)})
        return run.mark_for_redo(self.name) if self.name in run.results else run

    def quick_update(self, run: Run) -> Callable[[Job], Run] | None:
        return (lambda job: run.compute(self.name, job=job)) if run.status(self.name) == "partial" else None

    def can_apply(self, run: Run) -> bool:
        return super().can_apply(run) and run.classes.classifier is not None

    def fingerprint(self, result: Classes) -> list[bytes]:
        return [repr(result.names).encode(), result.labels.tobytes()]

    def check(self, run: Run) -> None:
        found, count = run.classes, len(run.classes.names)
        images = len(run.corpus) if run.coherent(self.name) else len(found.labels)
        require_array("labels", found.labels, (images,), "i", -1, count - 1)
        require_array("probabilities", found.probabilities, (images, count), "f", 0, 1)
        require_array("suggestions", found.suggested, (-1,), "i", 0, images - 1)
        for each in filter(None, (found.evaluation, found.by_pixels, found.by_size)):
            require_array("confusions", each.confusion, (count, count), "iu", 0)
            require("accuracy", len(each.interval) == 2 and bool(each.confusion.any()))
        if classifier := found.classifier:
            require("descriptions", classifier.weights.keys() == classifier.mix.keys() <= WORDS.keys())
            for weights in (classifier.bias[None], *classifier.weights.values()):
                require_array("weights", weights, (-1, count), "f")
        check_describer(found.describer, run.results[self.name])


def _applied(learned: Classes, run: Run, job: Job) -> Classes:
    assert learned.classifier
    logits = learned.classifier.logits(descriptions_of(learned.describer, run.corpus, run.image_settings), job)
    new, none = np.full(len(logits), -1), np.zeros(0, int)
    return replace(learned, labels=new, probabilities=softmax(logits).astype(np.float32), suggested=none, notices=())


def _fitted(described: Descriptions, labelling: Labelling, run: Run, job: Job) -> Classes:
    (names, labels, batches, lost), corpus = labelling, run.corpus
    notices = [f"Not among these images: {format_count(lost, 'image')} labelled by hand."] * bool(lost)
    probabilities, loose = np.zeros((len(labels), len(names)), np.float32), labels < 0
    if len(names) < 2:
        suggested = suggest(described, loose, None, job)
        return Classes(described.describer, names, labels, probabilities, suggested, notices=tuple(notices))
    images, units = np.flatnonzero(~loose), np.arange(len(labels))
    if len(images) > len(names):
        # The images that one whole wins were chosen for being alike, so they cannot test each other.
        units = np.where(batches < 0, independent_units(corpus, job), len(labels) + batches)
        notices += [copies_notice(corpus)]
    if len(images) > MOST_FITTED:
        notices += [f"Of the {len(images):,} labelled images, a sample of {MOST_FITTED:,} is fitted."]
        images = images[sample_classes(labels[images], units[images], MOST_FITTED)]
    known = labels[images], number_keys(units[images].tolist()), job
    classifier, fit = fit_classifier(described, images, *known)
    if len(images) < len(labels):
        probabilities[:] = softmax(classifier.logits(described, job))
    probabilities[images] = np.nan_to_num(softmax(fit.held_out))
    by_pixels = by_size = None
    if fit.evaluation:
        by_pixels = fit_ridge([described.gram("pixels", images, images, False, job)], *known).evaluation
        by_size = evaluate_size(corpus.boxes[images, 2:], *known)
    suggested = suggest(described, loose, np.diff(np.sort(probabilities)[:, -2:])[:, 0], job)
    tests = fit.evaluation, by_pixels, by_size
    return Classes(
        described.describer, names, labels, probabilities, suggested, classifier, *tests, tuple(filter(None, notices))
    )


CLASSES = ClassesStage()
