"""The schedule of learning: letters, then their strokes, then the parse of every page, and its words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.letters.descriptors import fourier_descriptors, principal_axes
from compfeat_core.tasks.read.letters.kmeans import apply_metric, cluster, means, variant_heads, within_class_metric
from compfeat_core.tasks.read.letters.parser import parse_images, with_parses
from compfeat_core.tasks.read.letters.sample import Book, draw_sample
from compfeat_core.tasks.read.letters.segmentation import Lattice, fits_of, segment, usual_misfit
from compfeat_core.tasks.read.letters.strokes import learn_strokes
from compfeat_core.tasks.read.letters.words import WordLearner
from compfeat_core.tasks.read.page.pieces import Pieces
from compfeat_core.tasks.read.settings import VocabularySettings
from compfeat_core.tasks.read.vocabulary import LETTER, Entry, LetterModel, Round, Vocabulary

LETTER_SHARE, STROKE_SHARE = 0.25, 0.15
"""Of the entries. Words get the rest."""
EARLY_SHARE = 0.8
"""Of the letters, while the reading is unsettled: with fewer clusters, a pair that touches cannot afford its own."""
SETTLED, SLOWING = 0.025, 0.85
"""Learning ends when a round changes less than the first share of the reading, or the second of the last change."""
DRAWN_FROM = 7
HALF_INKED = 0.5
LEADERS = 24


def learn(book: Book, settings: VocabularySettings, job: Job) -> Vocabulary:
    """Learn letters from a sample of the pages, then their strokes; parse every page; then learn words."""
    random, room = np.random.default_rng(settings.seed), settings.max_entries
    sample, pages = draw_sample(book, settings.sample_ink, settings.seed, job)
    letters, most = _Letters(pages, book.size, random, job), int(LETTER_SHARE * room)
    vocabulary, change = Vocabulary((), sample), np.inf
    for _ in job.track("Learning letters", range(settings.vocabulary_rounds)):
        shapes = job.call(lambda: letters.recluster(round(EARLY_SHARE * most)))
        vocabulary = _hand_over(vocabulary, shapes, letters.fit, job)
        before, change = change, letters.read_again()
        if not SETTLED < change < SLOWING * before:
            break
    job.report("Finding the letters' strokes and variants")
    shapes = job.call(lambda: letters.recluster(most))
    entries = learn_strokes([shape.ink for shape in shapes], book.size, int(STROKE_SHARE * room), random, job)
    first = len(entries) - len(shapes)
    for own, head in enumerate(variant_heads(letters.points, letters.clusters).tolist()):
        entries[first + own] = replace(entries[first + own], variant_of=-1 if head == own else first + head)
    boxes, heights = sample.boxes.tolist(), book.corpus.shapes[:, 0]
    known = {box[0]: page for box, page in zip(boxes, pages, strict=True) if box[3] == heights[box[0]]}
    pages.clear()  # each is let go once it is parsed
    parses = parse_images(entries, letters.model, book, range(len(book.corpus)), known, job)
    words = WordLearner(entries, np.vstack([page.parse for page in parses]), book.size)
    for _ in words.learn(settings.max_entries, job):
        vocabulary = _hand_over(vocabulary, words.count_entries(), letters.fit, job)
    return with_parses(replace(vocabulary, typecase=letters.model), book, parses, words)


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
        self._all = list(job.map(lambda page: fourier_descriptors(page.pieces, page.runs, self._axes), pages))
        self._chosen = guesses

    def recluster(self, most: int) -> tuple[Entry, ...]:
        """Cluster the reading into `most` letters at most. Gives them, as yet without parts."""
        descriptors, energies = (self._gather(each) for each in zip(*self._all, strict=True))
        metric = within_class_metric(descriptors)
        self.points = apply_metric(descriptors, metric)
        self.clusters = clusters = cluster(self.points, most, self._random)
        centres, counts = means(descriptors, clusters), np.bincount(clusters)
        fits = fits_of(descriptors, energies, centres[clusters])
        misfit = usual_misfit(descriptors, energies, centres[clusters])
        self.fit = float(np.average(fits, weights=energies))
        inks, anchors = zip(*self._draw(np.split(np.lexsort((-fits, clusters)), counts.cumsum()[:-1])), strict=True)
        necks = self._gather([page.pieces.necks[page.runs] for page in self._pages])
        uncut = np.column_stack([np.bincount(clusters, side == 0) for side in necks.T])
        self.model = LetterModel(self._size, self._axes, metric, centres, counts, uncut, np.array(anchors), misfit)
        return tuple(Entry(ink, n, (), n, n, LETTER) for ink, n in zip(inks, counts.tolist(), strict=True))

    def read_again(self) -> float:
        """Read the sample with the present letters. Gives the share of the reading that changed."""
        before = self._chosen
        clusters = np.split(self.clusters, np.cumsum([len(chosen) for chosen in before]))

        def again(page: int) -> np.ndarray:
            own = np.full(len(self._pages[page].runs), -1)
            own[before[page]] = clusters[page]
            return segment(self.model, self._pages[page], *self._all[page], own)

        self._chosen = list(self._job.map(again, range(len(before))))
        return float(1 - np.concatenate(list(map(np.isin, self._chosen, before))).mean())

    def _gather(self, values: Sequence[np.ndarray]) -> np.ndarray:
        """Those of the runs that are read as letters, from each page's `values` for all its runs."""
        return np.concatenate([own[chosen] for own, chosen in zip(values, self._chosen, strict=True)])

    def _draw(self, clusters: list[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The mean image of the first few members of each cluster."""
        pages = np.repeat(np.arange(len(self._pages)), [len(chosen) for chosen in self._chosen])
        runs = self._gather([page.runs for page in self._pages])
        for members in clusters:
            yield _mean_image([(self._pages[pages[member]].pieces, runs[member]) for member in members[:DRAWN_FROM]])


def _mean_image(occurrences: Sequence[tuple[Pieces, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """The ink (h, w) of runs (2,) laid centre on centre, on the first one's grid, and that centre (2,) within it."""
    size = np.median([pieces.sizes[run[0]] / pieces.ink.zoom for pieces, run in occurrences])
    places, weights, centres = [], [], []
    for pieces, run in occurrences:
        zoom = pieces.sizes[run[0]] / size
        ink, own = pieces.ink, slice(*pieces.starts[run])
        centres.append((pieces.centres_of(run[None])[0, :2] + 0.5) / zoom)
        places.append((np.column_stack([ink.rows[own], ink.columns[own]]) + 0.5) / zoom - centres[-1] + centres[0])
        weights.append(ink.darkness[own] / zoom**2 / len(occurrences))
    cells = np.floor(np.vstack(places)).astype(np.int64)
    corner = cells.min(axis=0)
    mean = np.zeros(cells.max(axis=0) - corner + 1)
    np.add.at(mean, tuple((cells - corner).T), np.concatenate(weights))
    # A fixed threshold would lose the hairlines, which seldom fall on the same pixels.
    least = np.sort(mean, axis=None)[-int(np.clip(round(mean.sum()), 1, mean.size))]
    points = np.argwhere(mean >= min(least, HALF_INKED))
    first, last = points.min(axis=0), points.max(axis=0) + 1
    return mean[first[0] : last[0], first[1] : last[1]] >= min(least, HALF_INKED), centres[0] - corner - first
