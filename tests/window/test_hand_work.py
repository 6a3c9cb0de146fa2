"""Nothing that the user did by hand is lost in the window."""

import random
import threading

import numpy as np
import pytest
from PySide6.QtTest import QTest

import compfeat_core as compfeat
from compfeat_app.dialogs import questions
from compfeat_app.session import documents
from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.tasks.read import stage
from compfeat_core.tasks.read.stage import VOCABULARY
from tests.making import content
from tests.occurrences.book import COARSE, NAMES, book, planted_vocabulary
from tests.window.test_letters import open_alphabet, type_names


@pytest.fixture
def panel(user, tmp_path, planted_learning):
    return open_alphabet(user, tmp_path / "book")


def edit(user, **edits):
    user.state.edit_run("Edit", compfeat.curate(user.state.run, **edits))


def stop_learning(*arguments):
    planted_vocabulary(*arguments)
    raise Cancelled


def test_learning_again_is_undone_by_name_and_cancel_leaves_the_alphabet(user, panel, monkeypatch):
    edit(user, split=4, merge=[2, 3], reject_pieces=0)
    user.tile(panel.listing.grid, 1)
    type_names(user, "o")
    before = user.state.run
    user.state.change_settings(max_entries=COARSE, max_side=161)
    with monkeypatch.context() as patch:
        patch.setattr(stage, "learn_vocabulary", stop_learning)
        user.run()
    assert user.state.run.results == before.results
    user.run()
    assert user.state.run.vocabulary is not before.vocabulary
    assert compfeat.transcribe(user.state.run) == compfeat.transcribe(before)
    user.menu("Edit", "Undo Learning Again")
    assert user.state.run.results == before.results
    user.menu("Edit", "Undo Change of Entries and Longest side")
    user.menu("Edit", "Undo Naming “o”")
    assert "o" not in compfeat.transcribe(user.state.run)


def test_every_kind_of_edit_reaches_the_spare_copy(user, panel, tmp_path):
    def spare():
        files = list((tmp_path / "profile" / "recovery").glob("*.compfeat"))
        return files and content(compfeat.load(files[0]).run.statements), files and compfeat.load(files[0])

    user.until(lambda: spare()[1])
    panel.bar.name.typing.pause.setInterval(10)
    QTest.keyClicks(panel.bar.name, "o")  # with no Enter
    user.until(lambda: spare()[0] and spare()[0] == content(user.state.run.statements))
    user.state.set_plate(0, compfeat.with_plate(user.state.run, ["vocabulary"]).plates[0])
    user.until(lambda: spare()[1].plates)
    user.state.change_settings(exclude=["first/1.png"])
    user.until(lambda: spare()[1].run.settings.exclude)


def test_an_edit_made_during_the_save_before_new_is_saved_too(user, panel, answer, tmp_path, monkeypatch):
    edited, save, file = threading.Event(), documents.save, answer(tmp_path / "book.compfeat")
    monkeypatch.setattr(documents, "save", lambda *given, **named: edited.wait(20) and save(*given, **named))
    monkeypatch.setattr(questions, "save_or_discard", lambda _: "save")
    user.window.documents.new()
    edit(user, names={1: "o"})
    edited.set()
    user.until(lambda: user.state.experiment is None)
    assert "oo" in compfeat.transcribe(compfeat.load(file))


def test_save_as_asks_before_it_replaces_hand_work(user, panel, answer, tmp_path):
    compfeat.save(compfeat.curate(user.state.run, names=NAMES), file := answer(tmp_path / "book.compfeat"))
    user.menu("File", "Save As…")
    user.settle()
    assert "4 letter edits" in user.window.banner.text.text() and compfeat.load(file).run.statements


def test_a_corrected_text_is_replaced_only_when_the_user_says_so(user, panel, answer, tmp_path):
    def write():
        panel.text.export.menu().aboutToShow.emit()
        user.choose_from(panel.text.export.menu(), "Plain text*")
        user.settle()

    user.tab("Text")
    file = answer(tmp_path / "mine.txt")
    write()
    file.write_text("corrected", "utf-8")
    write()
    assert "has been changed" in user.window.banner.text.text() and file.read_text("utf-8") == "corrected"
    user.press("Replace it")
    user.settle()
    assert file.read_text("utf-8") == compfeat.transcribe(user.state.run)


def reading(run):
    """For each piece its name, or None if it is rejected; and the text, with its corrections."""
    alphabet = VOCABULARY.alphabet(run)
    return np.where(alphabet.rejected, None, alphabet.names)[alphabet.owners].tolist(), compfeat.transcribe(run)


@pytest.mark.parametrize("seed", range(3))
def test_no_sequence_of_actions_loses_a_statement(user, tmp_path, planted_learning, monkeypatch, answer, seed):
    """The model is what each piece showed after the last edit that was not undone."""
    dice, state, file = random.Random(seed), user.state, answer(tmp_path / "book.compfeat")
    state.add_run(book(tmp_path / "book"))
    model, past, derived = reading(state.run), [], {}

    def compute():
        user.window.runner.compute(0, ("vocabulary",))
        user.until(lambda: not user.window.runner.busy)

    def some_edit():
        alphabet = VOCABULARY.alphabet(state.run)
        entries = dice.sample(sorted(set(alphabet.owners.tolist())), 2)
        pieces = dice.sample(range(len(model[0])), dice.randint(1, 3))
        edits = [{"names": {entries[0]: dice.choice("abcdefg")}}] * 4 + [{"merge": entries}]
        edits += [{act: entries[0]} for act in ("split", "reject", "restore")]
        edits += [{"image": 1, "corrections": {1: dice.choice(["hot zoo", "hotzoo", "he t zoo"])}}] * 2
        return dice.choice([*edits, {"split_pieces": pieces}, {"reject_pieces": pieces}])

    for _ in range(30):
        action = dice.choice(["edit"] * 5 + ["relearn", "relearn", "cancel", "undo", "undo", "reopen"])
        depth, before = len(state.history.past), model
        if action == "edit":
            try:
                edit(user, **some_edit())
            except CompfeatError:  # nothing to split
                continue
            model = reading(state.run)
        elif action in ("relearn", "cancel"):
            state.change_settings(max_entries=dice.choice([COARSE, 1000]), seed=dice.randrange(2))
            with monkeypatch.context() as patch:
                if action == "cancel":
                    patch.setattr(stage, "learn_vocabulary", stop_learning)
                compute()
        elif action == "undo" and past:
            state.undo()
            model = past.pop()
        elif action == "reopen":
            user.window.documents.save()
            user.settle()
            user.window.documents.open(file)
            user.settle()
            past, depth = [], 0
        past += [before] * (len(state.history.past) - depth)
        assert reading(state.run) == model
        # One vocabulary under the same statements is curated alike, whatever came between.
        said = tuple(each.identity for each in state.run.statements.get("vocabulary", ()))
        curation = content(state.run.vocabulary.curation)
        assert derived.setdefault((state.run.vocabulary.marks.tobytes(), said), curation) == curation
