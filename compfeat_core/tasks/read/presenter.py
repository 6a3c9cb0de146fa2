"""How the results of this folder are shown: their JSON, text, figures and methods."""

from collections.abc import Iterator
from functools import cache

from compfeat_core.concordance.figures import concordance_figures
from compfeat_core.concordance.result import Occurrences, Sorting
from compfeat_core.figures.sheets import Sheet
from compfeat_core.images.figures import ImageFocus, chosen_image
from compfeat_core.pipeline import Data, Run, setting
from compfeat_core.presentation import Aim, FigureSpec, Presenter, Request, Step
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.figures import entries_sheet, growth_sheet, page_sheet, tree_sheet
from compfeat_core.tasks.read.specimen import specimen_sheet
from compfeat_core.tasks.read.stage import VOCABULARY
from compfeat_core.tasks.read.text.export import left_out
from compfeat_core.tasks.read.text.transcript import page_blocks
from compfeat_core.text import format_count

ENTRIES_PRINTED = 8
SIDES = "top", "left", "height", "width"


class EntryFocus(ImageFocus):
    entry: int = setting(
        -1, "Entry", "The id of a vocabulary entry; −1 for the first ranked.", low=-1, high=1_000_000, pointer=True
    )


class VocabularyPresenter(Presenter):
    stage = VOCABULARY
    help = "Type a page, and have the book read: its letters are learned from the pages themselves."
    method = (
        "Runs of ink were clustered into letters by k-means and then hierarchically [@ward1963], and neighbours that "
        "occurred together more often than chance were joined into words, up to {max_entries:,} entries in all."
    )
    guidance = "Press Run to find the lines and letters of these pages. Then type a few lines, and the rest are read."
    figure_settings = (EntryFocus, Sorting)
    command_help = "learn the letters and words of some pages"
    step = Step(stage.name, "Letters", help, Aim.READ)

    def finding(self, run: Run) -> str:
        alphabet, pages = CuratedAlphabet(run.vocabulary, run.corpus), range(len(run.corpus))
        if not run.vocabulary.parsed:
            return f"So far, {format_count(len(alphabet.letters), 'letter')} have been told apart."
        letters = [list(group) for group in alphabet.letters if alphabet.counts[group[0]]]
        marks = format_count(sum(int(alphabet.counts[group].sum()) for group in letters), "piece")
        found = (
            f"{marks} of ink on {format_count(len(pages), 'page')} fall into {format_count(len(letters), 'letter')}."
        )
        others = left_out(alphabet, pages)
        return f"{alphabet.progress() if run.vocabulary.reading else found}{f' Left out: {others}.' * bool(others)}"

    def summary(self, run: Run) -> Data:
        alphabet, sample = CuratedAlphabet(run.vocabulary, run.corpus), run.vocabulary.sample
        boxes = [dict(zip(("image", *SIDES), box, strict=True)) for box in sample.boxes.tolist()]
        blocks = [
            {"image": name, "kind": kind.name.lower()} | dict(zip(SIDES, box, strict=True))
            for image, name in enumerate(run.corpus.names)
            for kind, box in page_blocks(alphabet, image)
        ]
        sampled = {"seed": sample.seed, "ink": sample.ink, "corpus_ink": sample.corpus_ink, "boxes": boxes}
        return {"entries": alphabet.summary(), "sample": sampled, "blocks": blocks}

    def lines(self, run: Run) -> Iterator[str]:
        vocabulary, entries = run.vocabulary, CuratedAlphabet(run.vocabulary, run.corpus).summary()
        sample = vocabulary.sample.describe()
        yield f"\n{format_count(len(entries), 'entry', 'entries')}, learned from {sample}. The leaders:"
        for number in vocabulary.ranked()[:ENTRIES_PRINTED]:
            yield f"\nEntry {number}, {format_count(entries[number]['count'], 'time')}"
            yield from entries[number]["pixels"]

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        alphabet = cache(lambda: self.stage.alphabet(run))

        def entry(request: Request) -> int:
            number = request.settings.entry
            return run.vocabulary.ranked()[0] if number < 0 else alphabet().checked(number)

        def entries(request: Request) -> Sheet:
            return entries_sheet(alphabet(), request.settings.top or len(alphabet()))

        def found(request: Request) -> tuple[str, Occurrences]:
            variants = alphabet().variants_of(number := entry(request))
            subject = alphabet().title(number) + " and its variants" * (len(variants) > 1)
            return subject, alphabet().occurrences(request.job, variants)

        def page(request: Request) -> Sheet:
            return page_sheet(alphabet(), chosen_image(request), entry(request))

        yield FigureSpec("vocabulary", "Vocabulary", entries, ("columns", "top"))
        yield FigureSpec("growth", "Growth of the vocabulary", lambda _: growth_sheet(run.vocabulary))
        yield FigureSpec("entry", "An entry's parts", lambda asked: tree_sheet(alphabet(), entry(asked)), ("entry",))
        yield FigureSpec("page", "A page, parsed and redrawn", page, ("entry", "image"))
        if run.vocabulary.parsed:
            yield from concordance_figures("entry-", "an entry", found, ("entry",))
            yield FigureSpec("specimen", "Type specimen", lambda r: specimen_sheet(alphabet(), r), ("columns", "top"))
