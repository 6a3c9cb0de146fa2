"""The vocabulary as a stage."""

from dataclasses import replace

import numpy as np

from compfeat_core.images.stage import IMAGES
from compfeat_core.pipeline import Data, Run, Stage, require, require_array
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.curating.alphabet import Alphabet
from compfeat_core.tasks.read.curating.dividing import LOOK_LENGTH
from compfeat_core.tasks.read.curating.migration import statements_of
from compfeat_core.tasks.read.curating.replay import reapplied, replay
from compfeat_core.tasks.read.curation import Statement
from compfeat_core.tasks.read.entries import Vocabulary
from compfeat_core.tasks.read.learning import learn_vocabulary, parse_pages
from compfeat_core.tasks.read.settings import VocabularySettings


class VocabularyStage(Stage[VocabularySettings, Vocabulary]):
    name, title = "vocabulary", "Vocabulary"
    kind, applies = "typeset", True
    settings, result, needs = VocabularySettings, Vocabulary, (IMAGES,)
    version = 2
    statement = Statement
    statement_noun = "letter edit"

    def make(self, run: Run, settings: VocabularySettings, job: Job) -> Vocabulary:
        corpus, source, statements = run.corpus, run.image_settings, run.statements.get(self.name, ())
        if learned := self._given(run):
            vocabulary = reapplied(parse_pages(learned, corpus, source, job), corpus, learned.curation)
        else:
            vocabulary = learn_vocabulary(corpus, settings, job, source)
        return replay(Alphabet(vocabulary, statements), corpus, job).vocabulary if statements else vocabulary

    def migrate_statements(self, run: Run, rest: Data) -> tuple[Statement, ...]:
        return statements_of(run.vocabulary, self._given(run), run.corpus, run.coherent(self.name), **rest)

    def can_apply(self, run: Run) -> bool:
        return run.coherent(self.name) and run.vocabulary.parsed and not run.is_older(self.name)

    def _given(self, run: Run) -> Vocabulary | None:
        return run.learned.vocabulary if run.learned and self.is_applied(run) else None

    def alphabet(self, run: Run) -> Alphabet:
        run.require_coherent(self.name)
        return Alphabet.on(run.vocabulary, run.corpus, run.statements.get(self.name, ()))

    def with_alphabet(self, run: Run, alphabet: Alphabet) -> Run:
        """The run with its alphabet as it was edited."""
        results = run.results | {self.name: replace(run.results[self.name], value=alphabet.vocabulary)}
        statements = {self.name: alphabet.statements} if alphabet.statements else {}
        return replace(run, results=results, statements=run.statements | statements)

    def check(self, run: Run) -> None:
        vocabulary, alphabet = run.vocabulary, Alphabet(run.vocabulary)
        curation, ids = vocabulary.curation, set(map(str, range(len(alphabet))))
        require("split entries", all(0 <= parent < len(vocabulary.entries) for parent in curation.parents))
        require("curated entries", ids >= curation.verdicts.keys() | curation.shapes.keys())
        require("merged entries", all(each.merged_into < len(alphabet) for each in curation.verdicts.values()))
        require_array("moved pieces", curation.moves, (-1, 2), "iu", 0, np.array([len(alphabet.marks), len(ids)]) - 1)
        for places in (each.places for each in run.statements.get(self.name, ())):
            require_array("pages of a statement", places.pages, (-1, 5), "i", 0)
            require_array("places of a statement", places.boxes, (-1, 5), "i")
            require_array("places of a statement", places.boxes[:, 0], (-1,), "i", 0, len(places.pages) - 1)
        for shape in curation.shapes.values():
            require_array("shapes", shape.ink, (-1, -1), "b")
            require_array("shapes", shape.look, (LOOK_LENGTH,), "f")


VOCABULARY = VocabularyStage()
