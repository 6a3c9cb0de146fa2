"""The schedule of learning: letters, then their strokes, then the parse of every page, and its words."""

from dataclasses import replace

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.letters.descriptors import fourier_descriptors, principal_axes
from compfeat_core.tasks.read.letters.kmeans import apply_metric, cluster, means, variant_heads, within_class_metric
from compfeat_core.tasks.read.letters.parser import fits_of, parse_images, with_parses
from compfeat_core.tasks.read.letters.prototypes import mean_image
from compfeat_core.tasks.read.letters.sample import draw_sample
from compfeat_core.tasks.read.letters.segmentation import Lattice, segment, usual_misfit
from compfeat_core.tasks.read.letters.strokes import learn_strokes
from compfeat_core.tasks.read.letters.words import WordLearner
from compfeat_core.tasks.read.page.blocks import Drawn
from compfeat_core.tasks.read.page.ink import Scan
from compfeat_core.tasks.read.settings import VocabularySettings
from compfeat_core.tasks.read.vocabulary import LETTER, Entry, LetterModel, Round, Vocabulary

LETTER_SHARE, STROKE_SHARE = 0.25, 0.15
"""Of the entries. Words get the rest."""
EARLY_SHARE = 0.8
"""Of the letters, while the reading is unsettled: with fewer clusters, a pair that touches cannot afford its own."""
SETTLED, SLOWING = 0.025, 0.85
"""Learning ends when a round changes less than the first share of the reading, or the second of the last change."""
DRAWN_FROM = 7
LEADERS = 24


def learn(
    corpus: Corpus, source: ImageSettings | None, settings: VocabularySettings, drawn: Drawn, job: Job
) -> Vocabulary:
    """Learn letters from a sample of the pages, then their strokes; parse every page; then learn words."""
    random, room = np.random.default_rng(settings.seed), settings.max_entries
    sample, pages, size = draw_sample(corpus, source, settings.sample_ink, settings.seed, drawn, job)
    letters, most = _Letters(pages, size, random, job), int(LETTER_SHARE * room)
    vocabulary, change = Vocabulary((), sample), np.inf
    for number in range(settings.vocabulary_rounds):
        job.report("Learning letters", number, settings.vocabulary_rounds)
        job.call(lambda: letters.recluster(round(EARLY_SHARE * most)))
        vocabulary = _hand_over(vocabulary, job.call(letters.draw)[0], letters.fit(), job)
        before, change = change, letters.read_again()
        if not SETTLED < change < SLOWING * before:
            break
    job.report("Finding the letters' strokes and variants")
    job.call(lambda: letters.recluster(most))
    shapes, model = job.call(letters.draw)
    entries = learn_strokes([shape.ink for shape in shapes], size, int(STROKE_SHARE * room), random, job)
    first = len(entries) - len(shapes)
    for own, head in enumerate(job.call(letters.heads).tolist()):
        entries[first + own] = replace(entries[first + own], variant_of=-1 if head == own else first + head)
    fit, boxes = letters.fit(), sample.boxes.tolist()
    known = {box[0]: page for box, page in zip(boxes, pages, strict=True) if box[3] == corpus.shapes[box[0], 0]}
    pages.clear()  # each is let go once it is parsed
    parses = parse_images(
        entries,
        model,
        corpus,
        range(len(corpus)),
        lambda image: known.pop(image, None) or Scan.of(corpus, image, size, source, drawn.get(image)),
        job,
    )
    words = WordLearner(entries, np.vstack([page.parse for page in parses]), size)
    for _ in words.learn(settings.max_entries, job):
        vocabulary = _hand_over(vocabulary, words.count_entries(), fit, job)
    return with_parses(replace(vocabulary, typecase=model, drawn=tuple(sorted(drawn))), parses, words)


def _hand_over(vocabulary: Vocabulary, entries: tuple[Entry, ...], fit: float, job: Job) -> Vocabulary:
    alone = np.array([entry.alone for entry in entries])
    inks = alone * [np.count_nonzero(entry.ink) for entry in entries]
    leaders = tuple(entries[number].ink for number in np.argsort(-inks, kind="stable")[:LEADERS] if alone[number])
    latest = Round(len(entries), fit, float(inks.sum() / alone.sum()), leaders)
    vocabulary = replace(vocabulary, entries=entries, rounds=(*vocabulary.rounds, latest))
    job.on_partial(vocabulary)
    return vocabulary


class _Letters:
    """A reading of the sample, and the clusters in it. Each improves the other."""

    def __init__(self, pages: list[Lattice], size: float, random: np.random.Generator, job: Job) -> None:
        self._pages, self._size, self._random, self._job = pages, size, random, job
        guesses = [page.guess(random) for page in pages]
        first = job.map(lambda n: fourier_descriptors(pages[n].pieces, pages[n].runs[guesses[n]])[0], range(len(pages)))
        self._axes = principal_axes(np.vstack(list(first)))
        self._all = list(job.map(lambda page: page.descriptors(self._axes), pages))
        self._choose(guesses)

    def recluster(self, most: int) -> None:
        self._metric = within_class_metric(self._descriptors)
        self._clusters = cluster(apply_metric(self._descriptors, self._metric), most, self._random)

    def read_again(self) -> float:
        """The share of the reading that changed."""
        model, before = self._model(), self._chosen
        clusters = np.split(self._clusters, np.cumsum([len(chosen) for chosen in before]))

        def again(page: int) -> np.ndarray:
            own = np.full(len(self._pages[page].runs), -1)
            own[before[page]] = clusters[page]
            return segment(model, self._pages[page], *self._all[page], own)

        self._choose(list(self._job.map(again, range(len(before)))))
        return float(1 - np.concatenate(list(map(np.isin, self._chosen, before))).mean())

    def fit(self) -> float:
        return float(np.average(self._fits(), weights=self._energies))

    def heads(self) -> np.ndarray:
        return variant_heads(apply_metric(self._descriptors, self._metric), self._clusters)

    def draw(self) -> tuple[tuple[Entry, ...], LetterModel]:
        """The letters, as yet without parts."""
        pages = np.repeat(np.arange(len(self._pages)), [len(chosen) for chosen in self._chosen])
        chosen, counts = np.concatenate(self._chosen), np.bincount(self._clusters)
        entries, anchors = [], []
        for members in np.split(np.lexsort((-self._fits(), self._clusters)), counts.cumsum()[:-1]):
            best = [(self._pages[pages[member]], chosen[member]) for member in members[:DRAWN_FROM]]
            ink, anchor = mean_image([(page.pieces, page.runs[run]) for page, run in best])
            entries.append(Entry(ink, len(members), (), len(members), len(members), LETTER))
            anchors.append(anchor)
        return tuple(entries), replace(self._model(), anchors=np.array(anchors))

    def _choose(self, chosen: list[np.ndarray]) -> None:
        self._chosen = chosen
        self._descriptors = np.vstack(
            [descriptors[runs] for (descriptors, _), runs in zip(self._all, chosen, strict=True)]
        )
        self._energies = np.concatenate([each[runs] for (_, each), runs in zip(self._all, chosen, strict=True)])

    def _fits(self) -> np.ndarray:
        return fits_of(self._descriptors, self._energies, means(self._descriptors, self._clusters)[self._clusters])

    def _model(self) -> LetterModel:
        centres = means(self._descriptors, self._clusters)
        misfit = usual_misfit(self._descriptors, self._energies, centres[self._clusters])
        anchors = np.zeros((len(centres), 2))
        necks = np.vstack(
            [page.pieces.necks[page.runs[runs]] for page, runs in zip(self._pages, self._chosen, strict=True)]
        )
        uncut = np.column_stack([np.bincount(self._clusters, side == 0) for side in necks.T])
        return LetterModel(
            self._size, self._axes, self._metric, centres, np.bincount(self._clusters), uncut, anchors, misfit
        )
