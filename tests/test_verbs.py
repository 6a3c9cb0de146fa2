"""Every verb gives one result through the window, the command line and Python."""

import json
from pathlib import Path

import pytest
from PySide6.QtCore import Qt

import compfeat_core as compfeat
from compfeat_app import cli
from compfeat_app.cli.parser import verb_parser
from compfeat_app.panels.features import FeaturesPanel
from compfeat_app.panels.read.panel import VocabularyPanel
from compfeat_core.api.verbs import all_verbs
from compfeat_core.pipeline import Settings, named
from compfeat_core.presentation import presenter_of
from compfeat_core.presentation.command_line import flag
from tests.making import blob_folder
from tests.occurrences.book import NEW_PAGE, book, printed
from tests.window.conftest import answer, launch, user  # noqa: F401

LEARNING = {
    "run": ("levels", {"levels": 2}),
    "parts": ("parts", {"whole_size": 47}),
    "classify": ("classes", {}),
    "compare": ("differences", {"levels": 2}),
    "sweep": ("stability", {"levels": 2, "resamples": 2}),
    "map": ("map", {}),
    "gray": ("gray-whitening", {"gray_patches": 500, "gray_patch_size": 6}),
    "vocabulary": ("vocabulary", {}),
}
"""The verbs that learn from a folder, each with its stage and some settings that make it quick."""


class Doors:
    """The command line and the window, on a folder of two groups of images and on a small book."""

    def __init__(self, user, answer, capfd):  # noqa: F811
        self.user, self.answer, self._capfd = user, answer, capfd
        blob_folder(Path("images/a"), range(4)), blob_folder(Path("images/b"), range(4, 8))

    def command(self, *words):
        self._capfd.readouterr()
        status, (out, err) = cli.main(list(map(str, words))), self._capfd.readouterr()
        assert status == 0, err
        return json.loads(out) if "--json" in words else out

    def opened(self, run, step):
        """Saves the run as saved.compfeat, and opens that in the window."""
        compfeat.save(run, "saved.compfeat")
        self.user.window.documents.open(Path("saved.compfeat").absolute())
        self.user.settle()
        self.user.step(step)
        return run

    def learned(self, step="compositions", *stages):
        return self.opened(compfeat.learn("images", *stages, levels=2), step)

    def book(self):
        return self.opened(compfeat.curate(book(Path("book").absolute()), names={1: "o"}), "vocabulary")

    def asking(self, path, act, *arguments):
        self.answer(Path(path).absolute())
        act(*arguments)
        self.user.settle()

    @property
    def summary(self):
        return compfeat.summary(self.user.state.run)


def contents(suffix):
    return [Path(door + suffix).read_bytes() for door in ("python", "command", "window")]


def learning(doors, verb):
    (stage, settings), user = LEARNING[verb], doors.user  # noqa: F811
    shown, folder = presenter_of(stage), book(Path("book").absolute()).paths[0] if verb == "vocabulary" else "images"
    doors.asking(folder, user.press, "Open a folder of images…")
    user.state.change_settings(**settings)
    user.state.show_stage(named(stage))
    user.run()
    flags = [word for name, value in settings.items() for word in (flag(name), value)]
    doors.command(verb, *[shown.member] * bool(shown.family), folder, *flags, "--out", "command.compfeat")
    runs = compfeat.learn(folder, stage, **settings), compfeat.load("command.compfeat").run, user.state.run
    return [(compfeat.summary(run), run.settings) for run in runs]


def apply(doors):
    run = doors.learned()
    doors.asking("images/b", doors.user.menu, "Run", "Apply What It Learned*")
    command = doors.command("apply", "saved.compfeat", "images/b", "--json")
    return compfeat.summary(compfeat.apply(run, "images/b")), command, doors.summary


def show(doors):
    return compfeat.summary(doors.learned()), doors.command("show", "saved.compfeat", "--json"), doors.summary


def binarize(doors):
    doors.learned()
    compfeat.binarize("images", out="python")
    doors.command("binarize", "images", "--out", "command")
    doors.asking("window", doors.user.menu, "File", "Write the Binarized Images*")
    return contents("/b/3.png")


def restore(doors):
    doors.opened(compfeat.learn("images/a/0.png", "noise", noise=5), "restore")
    compfeat.restore("images/a/0.png", out="python", noise=5)
    doors.command("restore", "images/a/0.png", "--out", "command", "--noise", 5)
    doors.asking("window", doors.user.press, "Write all…")
    return contents("/0.png")


def relink(doors):
    run = doors.learned()
    Path("images").rename("moved")
    doors.asking("moved", doors.user.menu, "File", "Relink*")
    doors.command("relink", "saved.compfeat", "moved")
    runs = compfeat.relink(run, "moved"), compfeat.load("saved.compfeat").run, doors.user.state.run
    return [each.corpus.paths for each in runs]


def explain(doors):
    run = doors.learned()
    doors.user.press("Help")
    doors.user.settle()
    pages = compfeat.explain("levels", run), doors.command("explain", "levels", "--using", "saved.compfeat")
    worked = pages[0].split("\n\n")[1].strip("#* ")
    return [worked in page for page in (*pages, doors.user.window.help_pane.text.toPlainText())]


def export(doors):
    compfeat.export(doors.learned(), "level-2", "python.csv")
    doors.command("export", "saved.compfeat", "level-2", "--out", "command.csv")
    doors.user.press("Export…")
    doors.user.settle()
    dialog = doors.user.window.commands.dialog
    doors.user.choose(dialog.figure, compfeat.figure_names(doors.user.state.run)["level-2"])
    doors.user.choose(
        dialog.format, dialog.format.itemText(dialog.format.findText("CSV", Qt.MatchFlag.MatchStartsWith))
    )
    doors.asking("window.csv", doors.user.press, "Export…", dialog)
    return contents(".csv")


def features(doors):
    compfeat.feature_matrix(doors.learned("features", "map"), out="python.csv")
    doors.command("features", "saved.compfeat", "--out", "command.csv")
    doors.asking("window.csv", doors.user.choose_from, doors.user.find(FeaturesPanel).own.menu(), "*(.csv)…")
    return contents(".csv")


def find(doors):
    run, box = doors.opened(compfeat.learn("images", "images"), "hits"), ("a/0.png", 9, 9, 24, 21)
    doors.user.state.change_settings(example=[",".join(map(str, box))])
    doors.user.run()
    command = doors.command("find", "saved.compfeat", "--example", ",".join(map(str, box)), "--json")
    return compfeat.find(run, [box]), *(
        [tuple(row.values())[:7] for row in each["hits"]] for each in (command, doors.summary)
    )


def occurrences(doors):
    run = doors.book()
    doors.user.tab("Alphabet")
    doors.user.find(VocabularyPanel).listing.choose((1,))
    doors.user.settle()
    compfeat.occurrences(run, entry=1, out="python.csv")
    doors.command("occurrences", "saved.compfeat", "--entry", 1, "--out", "command.csv")
    doors.asking("window.csv", doors.user.press, "Boxes…")
    return contents(".csv")


def curate(doors):
    run, panel = doors.book(), doors.user.find(VocabularyPanel)
    doors.user.tab("Alphabet")
    panel.listing.choose((2,))
    doors.user.settle()
    doors.user.type(panel.bar.name, "t")
    doors.user.settle()
    command = doors.command("curate", "saved.compfeat", "--name", "2=t", "--json")
    return compfeat.summary(compfeat.curate(run, names={2: "t"})), command, doors.summary


def transcribe(doors):
    compfeat.transcribe(doors.book(), out="python.txt")
    doors.command("transcribe", "saved.compfeat", "--out", "command.txt")
    doors.asking("window.txt", doors.user.choose_from, doors.user.find(VocabularyPanel).text.export.menu(), "Plain*")
    return contents(".txt")


def add(doors):
    run, page = doors.book(), printed(Path("more"), {"3.png": NEW_PAGE}) / "3.png"
    doors.asking(page, doors.user.press, "Add pages…")
    doors.command("add", "saved.compfeat", page)
    runs = compfeat.add_pages(run, page), compfeat.load("saved.compfeat").run, doors.user.state.run
    return [compfeat.transcribe(each, image=3) for each in runs]


@pytest.mark.parametrize("verb", all_verbs())
def test_the_three_doors_agree(verb, user, answer, capfd, tmp_path, monkeypatch, planted_learning):  # noqa: F811
    """A new verb needs a line in LEARNING, or a function here that is named after it."""
    monkeypatch.chdir(tmp_path)
    doors = Doors(user, answer, capfd)
    python, command, window = learning(doors, verb) if verb in LEARNING else globals()[verb](doors)
    assert python and python == command == window


@pytest.mark.parametrize("verb", all_verbs().values(), ids=all_verbs())
def test_help_lists_the_settings_that_it_reads_with_the_defaults_of_its_function(verb):
    declared, read, listed = (
        verb.view.declared(),
        verb.settings_read(Settings()),
        verb_parser(verb).format_help().split(),
    )
    own = {argument.flag or flag(name) for name, argument in verb.arguments.items()}
    assert {name for name in declared if {flag(name), flag(name) + ","} & {*listed} - own} == {*read}
    assert all(each.default == declared[name].default for name, each in verb.parameters.items() if name in read)
