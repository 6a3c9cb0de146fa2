"""Remake the screenshots of the README and the guide from the real window: python docs/remake_screenshots.py"""

import os
import sys
import tempfile
from pathlib import Path

if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    os.environ["QT_QPA_PLATFORM"] = "offscreen"

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from compfeat_app.panels.compositions.panel import CompositionsPanel
from compfeat_app.shell import launch
from compfeat_app.widgets import tile_grid
from compfeat_core import export
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.images.runs import new_run
from compfeat_core.pipeline import named

FOLDER = Path(__file__).parent / "screenshots"
SIZE = (1366, 768)


def wait(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def settle(window):
    for _ in range(3):
        wait(200)
        while not window.state.jobs.idle:
            wait(20)


def shoot(window, name, widget=None):
    settle(window)
    (widget or window).grab().save(str(FOLDER / f"{name}.png"))
    print(name, flush=True)


def long_edges(hierarchy, order):
    """The best lying and the best upright composition that are not plain."""
    level = hierarchy.level(order)
    ranks = [rank for rank in level.kept_ranks.tolist() if not hierarchy.plain(order)[rank]]
    return [Ref(order, next(rank for rank in ranks if not level.cells[rank, :, axis].any())) for axis in (0, 1)]


def tour(window):
    state, runner = window.state, window.runner
    shoot(window, "start")
    runner.add_images(["sample:natural"])
    settle(window)
    state.focus(image=state.run.corpus.names.index("camera.png") + 1)
    shoot(window, "images")
    runner.run()
    settle(window)
    panel = window.findChild(CompositionsPanel)
    result = panel.levels.result
    edges = long_edges(result.hierarchy, 3)
    state.focus(select=[ref.name for ref in edges], all_alignments=True, hide_plain=True)
    shoot(window, "compositions")
    window.commands.prefer(theme="dark")
    panel.levels.pick(long_edges(result.hierarchy, 6)[0])
    panel.tabs.setCurrentWidget(panel.map)
    panel.inspector.tabs.setCurrentIndex(2)
    shoot(window, "hierarchy")
    window.commands.prefer(theme="light")
    state.focus(from_level=2, to_level=4)
    window.commands.export()
    shoot(window, "export", window.commands.dialog)
    window.commands.dialog.reject()
    state.show("em")
    shoot(window, "em")
    state.show_stage(named("gray-tica"))
    runner.run()
    shoot(window, "gray")
    state.show("compare")
    runner.add_to_compare(["sample:handwriting"])
    shoot(window, "compare")
    runner.add_images(["sample:typeset"])
    state.show("vocabulary")
    runner.run()
    shoot(window, "letters")
    state.add_run(new_run("sample:clutter", whole_size=32))
    state.show("parts")
    runner.run()
    settle(window)
    export(state.run, "wholes", FOLDER / "wholes.png", dpi=200, titles=False, force=True)


def main():
    tile_grid.FRAME_SECONDS = 60  # every tile is drawn in the one frame that is kept
    FOLDER.mkdir(exist_ok=True)
    application = QApplication(["screenshots"])
    with tempfile.TemporaryDirectory() as profile:
        window = launch.start(Path(profile))
        window.commands.prefer(theme="light")
        window.showNormal()
        window.resize(*SIZE)
        tour(window)
        window.state.jobs.shut_down()
    application.quit()


if __name__ == "__main__":
    main()
