"""The schedule of learning: rounds of shapes, rounds of words, and then the parse of every page."""

from dataclasses import replace
from itertools import compress

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.job import Job
from compfeat_core.vocabulary.bands import bands_of, draw_sample
from compfeat_core.vocabulary.dissecting import ALL_PRIMITIVES, dissect
from compfeat_core.vocabulary.entries import Round, Vocabulary
from compfeat_core.vocabulary.growing import FRAGMENT, gathered, paired, remainders, typical_size, updated
from compfeat_core.vocabulary.parsing import Parser, survey
from compfeat_core.vocabulary.pruning import near_copies, needless
from compfeat_core.vocabulary.settings import VocabularySettings
from compfeat_core.vocabulary.shapes import FINE, Shape, primitives
from compfeat_core.vocabulary.spelling import Speller, stacked

FIRST_INK, INK_GROWTH = 100_000, 1.22
"""Strokes are common, so the first round parses only this much of the sample, and each later one more."""
STROKE_ROUNDS = 7
"""Rounds in which everything may grow. After them, rounds that compose and rounds that prune take turns."""
SETTLING_ROUNDS = 3
"""The last rounds compose nothing, so that what is kept has been tried and re-estimated."""
LOYALTY = 0.5
SHAPE_SHARE, PART_SHARE = 0.4, 0.6
"""The shares of the entries that shapes may take, and shapes with their parts. Words get the rest."""
STROKES_PER_ROUND = 25
WORD_ROUNDS = 8
LEADERS = 24


class Learner:
    def __init__(self, corpus: Corpus, settings: VocabularySettings, job: Job) -> None:
        self._settings, self._job = settings, job
        self._sample, self._inks = draw_sample(corpus, settings.sample_ink, settings.seed, job)
        self._random = np.random.default_rng(settings.seed)
        self._shapes = list(primitives())
        self._typical = 1.0
        self._spares: list[Shape] = []
        """Shapes that may serve as parts: mostly the commonest strokes of the early rounds."""
        self._rounds: list[Round] = []

    def learn_shapes(self) -> None:
        rounds = self._settings.vocabulary_rounds
        running_ink = np.cumsum([np.count_nonzero(ink) for ink in self._inks])
        for number in range(rounds):
            self._job.report("Learning shapes", number, rounds)
            left = rounds - 1 - number
            wanted = FIRST_INK * INK_GROWTH**number if left > SETTLING_ROUNDS else np.inf
            inks = self._inks[: 1 + np.searchsorted(running_ink, wanted)]
            # Once shapes are larger than strokes, they reach over small gaps to dots and accents.
            drop = 1 if number < STROKE_ROUNDS // 2 else round(0.7 * np.sqrt(self._typical))
            self._parse = survey(self._shapes, inks, drop, self._job)
            self._typical = typical_size(self._shapes, self._parse.counts)
            if not left:
                self._spares += remainders(self._shapes, self._parse.counts, self._job)
            self._dissect()
            self._hand_over(self._as_entries(self._parse.found))
            if left:
                self._shapes = self._next_shapes(number, left)
        if not len(self._parse.found):
            raise CompfeatError("The black pixels are only scattered specks, so there are no strokes to learn from.")

    def learn_words(self) -> None:
        found = self._as_entries(self._parse.found)
        found = stacked(np.split(found, np.searchsorted(self._parse.bands, np.arange(1, len(self._inks)))))
        for number in range(WORD_ROUNDS):
            self._job.report("Learning syllables and words", number, WORD_ROUNDS)
            before = len(self._speller.inks)
            room = self._settings.max_entries - before
            found = self._speller.extend(found, 4 * self._parse.ink, -(-room // (WORD_ROUNDS - number)), self._job)
            if len(self._speller.inks) == before:
                break
            self._hand_over(found)

    def parse_pages(self, corpus: Corpus) -> Vocabulary:
        parser = self._job.call(lambda: Parser(self._shapes))

        def parse_page(image: int) -> np.ndarray:
            bands = [np.zeros((0, 3), np.int64)]
            for band in bands_of(corpus, image):
                self._job.check()
                found = self._speller.spell(self._as_entries(parser.parse(band.ink, self._entry_of >= 0)[0]))
                bands.append(found + np.array([0, band.top, band.left]))
            parse = np.vstack(bands)
            return parse.astype(np.int16 if parse.max(initial=0) < 2**15 else np.int32)

        pages: list[np.ndarray] = []
        alone = np.zeros(len(self._speller.inks), np.int64)
        self._job.report("Parsing the pages", 0, len(corpus))
        for parse in self._job.map(parse_page, range(len(corpus))):
            pages.append(parse)
            alone += np.bincount(parse[:, 0], minlength=len(alone))
            self._job.report("Parsing the pages", len(pages), len(corpus))
        starts = np.cumsum([0, *map(len, pages)])
        return replace(self._vocabulary(alone), placements=np.vstack(pages), page_starts=starts)

    def _next_shapes(self, number: int, left: int) -> list[Shape]:
        shapes, parse, job = self._shapes, self._parse, self._job
        pruning = number >= STROKE_ROUNDS and (number - STROKE_ROUNDS) % 2 == 0
        estimates = job.call(lambda: list(map(updated, shapes, parse.sums, parse.counts)))
        alive = np.array([shape is not None for shape in estimates])
        fresh = [estimate or shape for estimate, shape in zip(estimates, shapes, strict=True)]
        alive &= ~near_copies(fresh, parse.counts * alive, job)
        if pruning:
            alive &= ~needless(fresh, alive, parse, self._inks, job)

        by_ink = np.argsort([-shape.size * count for shape, count in zip(fresh, parse.counts, strict=True)])
        learned = [fresh[index] for index in by_ink if alive[index] and not fresh[index].primitive]
        if number < STROKE_ROUNDS:
            self._spares += learned[:STROKES_PER_ROUND]
        new: list[Shape] = []
        # With very few rounds, all but the last must compose for anything to be learned.
        if not pruning and (left >= SETTLING_ROUNDS or number < STROKE_ROUNDS):
            new = paired(shapes, parse, LOYALTY * min(1, number / STROKE_ROUNDS), job)
            if number >= STROKE_ROUNDS:
                new += job.call(lambda: gathered(shapes, parse, self._random))
        room = int(SHAPE_SHARE * (self._settings.max_entries - ALL_PRIMITIVES))
        learned = learned[: room - min(len(new), room // 3)]
        return [*primitives(), *learned, *new[: room - len(learned)]]

    def _dissect(self) -> None:
        """Turn the shapes that the last parse used into entries."""
        most = ALL_PRIMITIVES + int(PART_SHARE * (self._settings.max_entries - ALL_PRIMITIVES))
        used = self._parse.counts > 0
        dissection = dissect(list(compress(self._shapes, used)), self._spares, most, self._job)
        self._entry_of = np.full(len(used), -1)
        self._entry_of[used] = dissection.entry_of
        self._speller = Speller(dissection, FRAGMENT * self._typical, reach=round(0.5 * np.sqrt(self._typical)))

    def _as_entries(self, found: np.ndarray) -> np.ndarray:
        """(m, 3) entry, top and left in pixels, for matches (m, 3) of shapes in fine cells."""
        insets = np.array([shape.drawing_corner for shape in self._shapes])
        return np.column_stack([self._entry_of[found[:, 0]], (found[:, 1:] + insets[found[:, 0]]) // FINE])

    def _hand_over(self, found: np.ndarray) -> None:
        inks = self._speller.inks
        alone = np.bincount(found[:, 0], minlength=len(inks))
        explained = alone * [np.count_nonzero(ink) for ink in inks]
        leaders = tuple(inks[entry] for entry in np.argsort(-explained, kind="stable")[:LEADERS] if alone[entry])
        parse = self._parse
        self._rounds.append(
            Round(len(inks), parse.explained / parse.ink, parse.explained / max(1, len(found)), leaders)
        )
        self._job.on_partial(self._vocabulary(alone))

    def _vocabulary(self, alone: np.ndarray) -> Vocabulary:
        return Vocabulary(self._speller.entries(alone), self._sample, tuple(self._rounds))
