"""How the window responds: python -m tests.benchmarks.window FOLDER

With --figure it instead times the way from a folder to an exported figure, with the defaults of --kind.
Given a saved experiment, it shows each of its panels.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from compfeat_app.shell import launch

BEGAN = time.perf_counter()
TICK_MS = 2
SELECTIONS = 20


class Bench:
    """The real window, with a fast timer that notes how long the event loop keeps it waiting.

    A pause is the GUI thread's own CPU time between two ticks, which other programs' load does not stretch.
    """

    def __init__(self, folder):
        from PySide6.QtCore import Qt, QTimer
        from PySide6.QtWidgets import QApplication

        self.folder = folder
        self.application = QApplication(["benchmark"])
        self.window = launch.start(folder / "profile")
        self.state, self.runner = self.window.state, self.window.runner
        self.pauses, self.longest, self.ticked = {}, 0, time.thread_time()
        self.timer = QTimer(interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self.tick)
        self.timer.start()

    def tick(self):
        now = time.thread_time()
        self.longest, self.ticked = max(self.longest, now - self.ticked), now

    def until(self, condition):
        """Seconds until it holds."""
        from PySide6.QtCore import QEventLoop, QTimer

        began, loop, poll = time.perf_counter(), QEventLoop(), QTimer(interval=TICK_MS)
        poll.timeout.connect(lambda: (condition() or self.errors()) and loop.quit())
        poll.start()
        loop.exec()
        poll.stop()
        if self.errors():
            sys.exit(self.errors()[0])
        return time.perf_counter() - began

    def errors(self):
        return [notice.text for notice in self.window.banner.notices if notice.error]

    def settle(self):
        return self.until(lambda: self.state.jobs.idle)

    def wait(self, seconds):
        end = time.perf_counter() + seconds
        self.until(lambda: time.perf_counter() > end)

    @contextmanager
    def watching(self, job):
        self.longest, self.ticked = 0, time.thread_time()
        yield
        self.settle()
        self.pauses[job] = self.longest

    def export(self):
        from compfeat_app.dialogs import questions

        questions.target = lambda *_: self.folder / "figure.pdf"
        self.window.commands.export()
        dialog = self.window.commands.dialog
        self.until(lambda: " mm" in dialog.status.text())
        dialog.save.click()
        self.until((self.folder / "figure.pdf").exists)
        dialog.reject()


def responsiveness(bench, folder):
    """Rows of a name, a figure and its target."""
    state, runner, window = bench.state, bench.runner, bench.window
    rows = [("window shown, from the first import", f"{time.perf_counter() - BEGAN:.2f} s", "")]
    rows.append(("Numba imported by then", str("numba" in sys.modules), "False"))
    bench.wait(0.1)
    with bench.watching("readying the kernels"):
        bench.wait(0.3)
    with bench.watching("loading"):
        runner.add_images([folder], patches="thesis")
    with bench.watching("searching"):
        began = time.perf_counter()
        runner.run()
        bench.until(lambda: state.run.coherent("levels") and 2 in state.run.hierarchy.orders)
        rows.append(("level 2 in view, after loading", f"{time.perf_counter() - began:.2f} s", "under 1 s"))
    with bench.watching("selecting"):
        delays = overlay_delays(bench)
    typical, worst = 1000 * statistics.median(delays), 1000 * max(delays)
    rows.append(("overlay after a selection: median, worst", f"{typical:.0f}, {worst:.0f} ms", "under 100 ms"))
    with bench.watching(f"scrolling {sum(map(len, state.run.hierarchy.levels[1:])):,} suspicious"):
        panel = compositions(window)
        panel.levels.which.setCurrentIndex(2)
        panel.levels.refresh()
        bench.wait(0.05)
        panel.tabs.setCurrentWidget(panel.table)
        scroll(bench, panel.levels.grid.parentWidget().parentWidget(), panel.table.table)
        panel.tabs.setCurrentIndex(0)
    with bench.watching("moving the radius"):
        for step in (*range(41, 50), *range(49, 39, -1)):
            window.sidebar.form.fields["radius"].slider.setValue(step)
            bench.wait(0.05)
    with bench.watching("saving"):
        window.documents.path = bench.folder / "saved.compfeat"
        window.documents.save()
    with bench.watching("exporting"):
        bench.export()
    with bench.watching("comparing"):
        state.show("compare")
        bench.wait(0.05)
        runner.add_to_compare(["sample:natural"])
    for step in ("model", "gray", "vocabulary"):
        if step == "vocabulary":
            runner.add_images(["sample:typeset"])
            bench.settle()
        with bench.watching(f"fitting {step}"):
            state.show(step)
            runner.run()
    return rows + [(f"longest pause: {job}", f"{1000 * s:.0f} ms", "under 100 ms") for job, s in bench.pauses.items()]


def first_views(bench, path):
    """The pause as each panel of a saved experiment first shows."""
    from compfeat_core.presentation import shown_presenters

    bench.wait(0.3)
    with bench.watching("opening"):
        bench.window.documents.open(Path(path))
    for each in shown_presenters(bench.state.run):
        if each.step:
            with bench.watching(each.name):
                bench.state.show_stage(each.stage)
                bench.wait(0.1)
    return [(f"longest pause: {job}", f"{1000 * s:.0f} ms", "under 100 ms") for job, s in bench.pauses.items()]


def compositions(window):
    from compfeat_app.panels.compositions.panel import CompositionsPanel

    return window.findChild(CompositionsPanel)


def overlay_delays(bench):
    from compfeat_core.compositions.hierarchy import Ref

    panel, level = compositions(bench.window), bench.state.run.hierarchy.levels[-1]
    view, delays = panel.on_image.view, []
    for rank in level.kept_ranks[:SELECTIONS].tolist():
        before, began = view.picture, time.perf_counter()
        panel.levels.grid.picked.emit(Ref(level.order, rank), False)
        bench.until(lambda before=before: view.picture is not before)
        view.repaint()
        delays.append(time.perf_counter() - began)
    return delays


def scroll(bench, *areas):
    for step in range(40):
        for area in areas:
            area.verticalScrollBar().setValue(area.verticalScrollBar().maximum() * step // 39)
        bench.wait(0.03)


def folder_to_figure(bench, folder, **settings):
    import psutil

    from compfeat_app.panels.images import Thumbnails

    began, peak = time.perf_counter(), [0]
    process = psutil.Process()
    bench.timer.timeout.connect(lambda: peak.append(max(peak.pop(), process.memory_info().rss)))
    with bench.watching("loading"):
        bench.runner.add_images([folder], **settings)
    loaded = time.perf_counter()
    with bench.watching("searching and exporting"):
        bench.runner.run()
        bench.until(lambda: not bench.runner.busy)
        bench.export()
        ended = time.perf_counter()
    with bench.watching("scrolling the thumbnails"):
        bench.state.show("images")
        scroll(bench, bench.window.findChild(Thumbnails).grid.parentWidget().parentWidget())
    rows = [(f"loading {len(bench.state.run.corpus):,} images", f"{loaded - began:.1f} s", "")]
    rows += [
        ("from the folder to the figure", f"{ended - began:.1f} s", ""),
        ("peak memory", f"{peak[0] / 1e6:.0f} MB", ""),
    ]
    return rows + [(f"longest pause: {job}", f"{1000 * s:.0f} ms", "") for job, s in bench.pauses.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--figure", action="store_true")
    parser.add_argument("--kind", default="natural")
    parser.add_argument("--levels", default=8)
    options = parser.parse_args()
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        if options.folder.endswith(".compfeat"):
            rows = first_views(bench, options.folder)
        elif options.figure:
            rows = folder_to_figure(bench, options.folder, kind=options.kind, levels=options.levels)
        else:
            rows = responsiveness(bench, options.folder)
        bench.state.jobs.shut_down()
    for name, figure, target in rows:
        print(f"{name:<58}{figure:>14}   {target}")


if __name__ == "__main__":
    main()
