"""Random clicks and keys in the real window: python -m tests.benchmarks.monkey [--seed N] [--actions N]

It fails on any traceback, or if memory keeps growing. The seed fixes the choices, but not how far a job has come when
the next one is made.
"""

import argparse
import gc
import random
import shutil
import sys
import tempfile
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import psutil
from PIL import Image
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QFileDialog,
    QInputDialog,
    QLineEdit,
    QSlider,
    QTabBar,
    QWidget,
)

import compfeat_core as compfeat
from compfeat_app.dialogs import questions
from compfeat_app.session import memory
from compfeat_app.shell import launch
from compfeat_app.shell.welcome import Card
from compfeat_core.pipeline import stages
from compfeat_core.runtime.files import file_of
from tests.pipeline.test_every_stage import SMALL

ROUND = 100
"""Actions, after which the same experiment is opened again and memory is measured."""
MAX_GROWTH = 0.1
"""Over the second half of the rounds; the first half fills the caches and loads the libraries."""
MAX_WAIT_SECONDS = 1.5
TEXTS = ["0", "1", "2", "3", "4", "1/6", "0.3", "60", "-1", "", "x", "1e9", "<b>$", "count >= 5"]
KEYS = [Qt.Key.Key_Left, Qt.Key.Key_Down, Qt.Key.Key_Return, Qt.Key.Key_Tab, Qt.Key.Key_Escape, Qt.Key.Key_Space]
SPARED = ("quit", "sample:", "desktop", "scheduler")
"""The samples are too large for a thousand actions, and the last two would reach outside the monkey's folder."""


def save_everything(photos, path):
    run = compfeat.learn(photos, **SMALL)
    for stage in stages():
        try:
            run = run.compute(stage.name)
        except compfeat.CompfeatError as error:
            print(f"Without {stage.name}: {error}")
    compfeat.save(run, path)


class Monkey:
    def __init__(self, folder, seed):
        self.folder, self.random, self.faults, self.trail = folder, random.Random(seed), [], []
        self.photos = folder / "photos"
        for number, name in enumerate(("camera.png", "china.jpg", "city4.jpg", "coffee.png") * 2):
            (group := self.photos / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
            picture = Image.open(file_of(f"sample:natural/{name}")).rotate(90 * (number // 4))
            picture.resize((96, 72)).save(group / f"{number}.png")
        self.start, self.opened = folder / "start.compfeat", folder / "open.compfeat"  # the monkey saves over the copy
        with ProcessPoolExecutor(1, get_context("spawn")) as apart:  # so that the window starts as a user's does
            apart.submit(save_everything, self.photos, self.start).result()
        self.window = launch.start(folder / "profile")
        self.state = self.window.state
        report = traceback.print_exception
        traceback.print_exception = lambda error: (self.faults.append(error), report(error), print(self.trail[-8:]))
        show = sys.excepthook  # a refusal that escapes a view is a fault too, although the banner shows it

        def escaped(kind, error, trace):
            if isinstance(error, compfeat.CompfeatError):
                traceback.print_exception(error)
            show(kind, error, trace)

        sys.excepthook = escaped
        self.answer_questions()

    def answer_questions(self):
        def target(_, __, suggestion, *___):
            return self.folder / f"written{suggestion.suffix}"

        questions.folder = lambda *_: str(self.photos)
        questions.files = lambda *_, **__: [str(self.random.choice([self.opened, self.photos / "a" / "0.png"]))]
        questions.file = lambda *_: questions.files()[0]
        questions.target = target
        questions.text = lambda *_: self.random.choice(TEXTS)
        QInputDialog.getMultiLineText = lambda *_: (questions.text(), True)
        QFileDialog.getOpenFileName = lambda *_: (questions.file(), "")
        questions.confirm = lambda *_: self.random.random() < 0.7
        questions.save_or_discard = lambda _: self.random.choice(["save", "discard", "cancel"])

    def act(self):
        dialog = QApplication.activeModalWidget()
        if dialog and self.random.random() < 0.15:
            self.trail.append("close the dialog")
            dialog.reject()
        elif not dialog and self.random.random() < 0.3:
            actions = self.window.menus.actions
            name = self.random.choice(
                [n for n, each in actions.items() if each.isEnabled() and not n.startswith(SPARED)]
            )
            self.trail.append(name)
            actions[name].trigger()
        else:
            self.poke(
                self.random.choice([each for each in (dialog or self.window).findChildren(QWidget) if usable(each)])
            )
        self.wait(self.random.choice([0, 0.02, 0.02, MAX_WAIT_SECONDS]))

    def poke(self, widget):
        self.trail.append(f"{type(widget).__name__} {widget.objectName()} {getattr(widget, 'text', str)()!r:.30}")
        point = QPoint(self.random.randrange(widget.width()), self.random.randrange(widget.height()))
        if isinstance(widget, QComboBox):
            QTest.keyClick(widget, self.random.choice([Qt.Key.Key_Down, Qt.Key.Key_Up, Qt.Key.Key_End]))
        elif isinstance(widget, QLineEdit):
            widget.setFocus()
            widget.selectAll()
            QTest.keyClicks(widget, self.random.choice(TEXTS))
        elif isinstance(widget, QAbstractButton):
            widget.click()
        else:
            held = self.random.choice([Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier])
            QTest.mouseClick(widget, Qt.MouseButton.LeftButton, held, point)
            QTest.keyClick(widget, self.random.choice(KEYS))

    def wait(self, seconds):
        """Until the window is idle. A job that takes longer is cancelled, as by an impatient user."""
        end = time.perf_counter() + seconds
        QTest.qWait(1)
        while not self.state.jobs.idle and time.perf_counter() < end:
            time.sleep(0.005)  # qWait would keep the workers waiting for the interpreter
            QTest.qWait(1)
        if seconds >= MAX_WAIT_SECONDS:
            self.window.runner.cancel()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def begin_round(self):
        """The resident megabytes, with the first experiment open again."""
        while dialog := QApplication.activeModalWidget():
            dialog.reject()
        questions.save_or_discard, questions.confirm = lambda _: "discard", lambda *_: True
        self.window.runner.cancel()
        self.wait(60)
        history = self.state.history
        self.window.documents.open(Path(shutil.copy(self.start, self.opened)))
        while self.state.history is history or not self.state.jobs.idle:  # opening waits for any file being written
            self.wait(60)
        self.answer_questions()
        QApplication.clipboard().clear()  # a copied slide takes 36 MB until the user copies something else
        gc.collect()
        QTest.qWait(memory.GARBAGE_MS * (memory.TICKS_PER_TRIM + 2))
        return psutil.Process().memory_info().rss / 1e6


def usable(widget):
    custom = type(widget).__module__.startswith("compfeat_app") and "mousePressEvent" in dir(type(widget))
    leaf = custom and not widget.findChildren(QWidget)
    kind = leaf or isinstance(widget, QAbstractButton | QComboBox | QLineEdit | QSlider | QTabBar)
    opens_menu = isinstance(widget, QAbstractButton) and hasattr(widget, "menu") and widget.menu() is not None
    sample = isinstance(widget, Card)
    return (
        kind
        and widget.isVisible()
        and widget.isEnabled()
        and not widget.size().isEmpty()
        and not (opens_menu or sample or widget.objectName() in SPARED)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--actions", type=int, default=2000)
    memory.share_one_heap()
    options, application = parser.parse_args(), QApplication(["monkey"])
    with tempfile.TemporaryDirectory() as folder:
        monkey = Monkey(Path(folder), options.seed)
        sizes = [monkey.begin_round()]
        for done in range(1, options.actions + 1):
            monkey.act()
            if done % ROUND == 0:
                sizes.append(monkey.begin_round())
                widgets = len(application.allWidgets())
                print(f"{done}: {sizes[-1]:.0f} MB, {widgets} widgets, {len(monkey.faults)} tracebacks", flush=True)
        monkey.state.jobs.shut_down()
    application.quit()
    growth = sizes[-1] / sizes[len(sizes) // 2] - 1
    print(f"Memory grew by {growth:.1%} over the second half, from {sizes[0]:.0f} MB at the start.")
    sys.exit(bool(monkey.faults) or growth > MAX_GROWTH)


if __name__ == "__main__":
    main()
