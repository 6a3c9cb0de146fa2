"""The vocabulary as a stage, and those edits of it that parse or read the pages."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from types import ModuleType

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.boxes import from_source
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.images.stage import IMAGES
from compfeat_core.pipeline import Data, Run, Stage, require, require_array
from compfeat_core.runtime.job import Job, serial_blas
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.curation.migration import derive_marks, statements_of
from compfeat_core.tasks.read.curation.replay import replay, transfer_curation
from compfeat_core.tasks.read.page.blocks import Block, BlockKind, Drawn
from compfeat_core.tasks.read.settings import VocabularySettings
from compfeat_core.tasks.read.statements import Curation, Statement, drawn_blocks
from compfeat_core.tasks.read.text.proofreading import blocks_statement, state_passages
from compfeat_core.tasks.read.vocabulary import Vocabulary


def _load(module: str, job: Job) -> ModuleType:
    """A module of this folder that brings in SciPy. Cancelling does not wait for it."""
    return job.call(lambda: import_module(f"compfeat_core.tasks.read.{module}"))


def learn_vocabulary(
    corpus: Corpus,
    settings: VocabularySettings,
    job: Job,
    source: ImageSettings | None = None,
    drawn: Drawn | None = None,
) -> Vocabulary:
    """Learn from a sample of the pages, then parse them all. Each round hands over the vocabulary so far.

    With `source`, the settings that loaded the corpus, the originals are read in gray wherever they still are.
    """
    book = _load("letters.sample", job).Book(corpus, source, drawn or {}, job)
    with serial_blas():
        return _load("letters.learner", job).learn(book, settings, job)


def parse_pages(
    vocabulary: Vocabulary,
    corpus: Corpus,
    source: ImageSettings | None,
    job: Job,
    drawn: Drawn | None = None,
    only: int | None = None,
) -> Vocabulary:
    """The same entries under the same ids, placed and counted on other pages, whose type may be of another size.

    With `only`, they are the pages that it has, and just that one is parsed anew.
    """
    if vocabulary.typecase is None:
        raise CompfeatError("This vocabulary was learned by an earlier method: learn it again to read other pages.")
    book = _load("letters.sample", job).Book(corpus, source, drawn or {}, job)
    with serial_blas():
        return _load("letters.parser", job).parse_again(vocabulary, book, only, job)


class VocabularyStage(Stage[VocabularySettings, Vocabulary]):
    name, title = "vocabulary", "Vocabulary"
    kind, applies = "typeset", True
    needs = (IMAGES,)
    version = 3
    statement = Statement
    statement_noun = "letter edit"

    def make(self, run: Run, settings: VocabularySettings, job: Job) -> Vocabulary:
        corpus, source, statements = run.corpus, run.image_settings, run.statements.get(self.name, ())
        drawn = drawn_blocks(statements, corpus)
        if learned := self._given(run):
            vocabulary = parse_pages(learned, corpus, source, job, drawn)
        else:
            vocabulary = learn_vocabulary(corpus, settings, job, source, drawn)
        return self._curated(run, vocabulary, statements, job).vocabulary

    def _curated(self, run: Run, parsed: Vocabulary, statements: tuple[Statement, ...], job: Job) -> CuratedAlphabet:
        """What was just parsed, with the curation of any vocabulary that is applied, the statements and the reading."""
        learned = self._given(run)
        parsed = transfer_curation(parsed, run.corpus, learned.curation if learned else Curation())
        alphabet = CuratedAlphabet(parsed, run.corpus, statements)
        return self.read(run, replay(alphabet, job) if statements else alphabet, job)

    def read(self, run: Run, alphabet: CuratedAlphabet, job: Job) -> CuratedAlphabet:
        """The alphabet with the pages read as its typed lines teach, or those of the run that it applies."""
        given = (learned := self._given(run)) and learned.reading and learned.reading.recognizer
        if not (given or alphabet.vocabulary.typed_passages):
            return alphabet
        return _load("text.typed_lines", job).read_pages(run, alphabet, given or None, job)

    def type_text(self, alphabet: CuratedAlphabet, text: str, images: Sequence[int], job: Job) -> CuratedAlphabet:
        """The alphabet with typed `text`, wherever it stands on these pages. It is yet to be `read`."""
        return state_passages(alphabet, _load("text.location", job).locate_text(alphabet, text, images, job))

    def draw_blocks(
        self, run: Run, alphabet: CuratedAlphabet, image: int, blocks: Sequence[Block], job: Job
    ) -> CuratedAlphabet:
        """The alphabet with one page parsed anew in these blocks, and read; with none, in those that are found."""
        if alphabet.vocabulary.blocks is None:
            raise CompfeatError("This vocabulary was learned by an earlier method: learn it again to draw blocks.")
        if not all(from_source(run.corpus, image, np.array(box))[2:].all() for _, box in blocks):
            raise CompfeatError(f"A block must cover some of page {image + 1}, in the pixels of its source.")
        statements = (*alphabet.statements, blocks_statement(run.corpus, image, blocks))
        drawn = drawn_blocks(statements, run.corpus)
        parsed = parse_pages(alphabet.vocabulary, run.corpus, run.image_settings, job, drawn, image)
        return self._curated(run, parsed, statements, job)

    def migrate_statements(self, run: Run, rest: Data) -> tuple[Statement, ...]:
        return statements_of(run, self._given(run), **rest)

    def can_apply(self, run: Run) -> bool:
        return run.coherent(self.name) and run.vocabulary.parsed and run.results[self.name].version > 1

    def _given(self, run: Run) -> Vocabulary | None:
        return run.learned.vocabulary if run.learned and self.is_applied(run) else None

    def alphabet(self, run: Run) -> CuratedAlphabet:
        """The run's vocabulary, which must be coherent, with its statements: ready to be edited."""
        vocabulary = run.vocabulary
        if vocabulary.parsed and vocabulary.marks is None:
            vocabulary = derive_marks(vocabulary, run.corpus)
        return CuratedAlphabet(vocabulary, run.corpus, run.statements.get(self.name, ()))

    def with_alphabet(self, run: Run, alphabet: CuratedAlphabet) -> Run:
        """The run with its alphabet as it was edited."""
        results = run.results | {self.name: replace(run.results[self.name], value=alphabet.vocabulary)}
        statements = {self.name: alphabet.statements} if alphabet.statements else {}
        return replace(run, results=results, statements=run.statements | statements)

    def check(self, run: Run) -> None:
        vocabulary, curation = run.vocabulary, run.vocabulary.curation
        pieces = 0 if vocabulary.marks is None else len(vocabulary.marks)
        ids = set(map(str, range(len(vocabulary.entries) + len(curation.parents))))
        require("split entries", all(0 <= parent < len(vocabulary.entries) for parent in curation.parents))
        require("curated entries", ids >= curation.verdicts.keys() | curation.shapes.keys())
        require("merged entries", all(each.merged_into < len(ids) for each in curation.verdicts.values()))
        require_array("moved pieces", curation.moves, (-1, 2), "iu", 0, np.array([pieces, len(ids)]) - 1)
        for places in (each.places for each in run.statements.get(self.name, ())):
            require_array("pages of a statement", places.pages, (-1, 5), "i", 0)
            require_array("places of a statement", places.boxes, (-1, 5), "i")
            require_array("places of a statement", places.boxes[:, 0], (-1,), "i", 0, len(places.pages) - 1)
        if (blocks := vocabulary.blocks) is not None:
            require_array("blocks", blocks, (-1, 7), "i")
            require_array("kinds of block", blocks[:, 1], (-1,), "i", 0, max(BlockKind))
        if reading := vocabulary.reading:
            require_array("glyphs", reading.glyphs, (len(reading.pieces), 8), "i")
            require_array("labels", reading.glyphs[:, 0], (-1,), "i", 0, len(reading.recognizer.labels) - 1)
            require_array("pieces of glyphs", reading.pieces, (-1,), "i", -1, pieces - 1)
        for shape in curation.shapes.values():
            require_array("shapes", shape.ink, (-1, -1), "b")
            require_array("shapes", shape.look, (-1,), "f")


VOCABULARY = VocabularyStage()
