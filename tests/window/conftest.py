import gc
import shutil
import threading

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QFileDialog

from compfeat_app.dialogs import questions
from compfeat_app.session.preferences import Profile
from compfeat_app.shell.window import Window
from compfeat_core.runtime.files import file_of
from tests.window.driver import Driver


@pytest.fixture
def launch(qtbot, tmp_path, monkeypatch):
    """Opens windows that share one profile. A test fails if one shows an unread error, or leaks a thread."""
    drivers = []

    def open_window():
        window = Window(Profile(tmp_path / "profile"))
        window.showNormal()
        window.resize(1366, 728)
        qtbot.waitExposed(window)
        drivers.append(Driver(window, qtbot))
        return drivers[-1]

    monkeypatch.setattr("compfeat_app.dialogs.export.PREVIEW_PIXELS", 300)
    monkeypatch.setattr("compfeat_app.dialogs.export.SETTLE_MS", 0)
    QApplication.setDoubleClickInterval(10)
    gc.disable()  # as the program does: widgets must not be finalized on a worker's thread
    gc.freeze()  # so that collecting afterwards need not walk all that earlier tests loaded
    yield open_window
    monkeypatch.setattr(questions, "save_or_discard", lambda _: "discard")
    errors = [notice.text for each in drivers for notice in each.window.banner.notices if notice.error]
    for each in drivers:
        each.window.close()
        each.window.deleteLater()
    qtbot.waitUntil(lambda: not any(thread.name == "compfeat-task" for thread in threading.enumerate()), timeout=60_000)
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    gc.unfreeze()
    gc.enable()
    assert not errors


@pytest.fixture
def user(launch):
    return launch()


@pytest.fixture
def answer(monkeypatch):
    """Stands in for the system's file dialogs."""

    def with_path(path):
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))
        for name in ("getSaveFileName", "getOpenFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), ""))
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(path)], ""))
        return path

    return with_path


@pytest.fixture(scope="session")
def _small_photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for name in ("astronaut.png", "camera.png", "chelsea.png", "coffee.png", "rocket.jpg"):
        with Image.open(file_of(f"sample:natural/{name}")) as image:
            Image.fromarray(np.asarray(image.convert("L").resize((200, 150)))).save(folder / f"{name[:-4]}.png")
    return folder


@pytest.fixture
def photos(_small_photos, tmp_path):
    """A folder of five small photographs."""
    return shutil.copytree(_small_photos, tmp_path / "photos")


@pytest.fixture
def loaded(user, photos, answer):
    answer(photos)
    user.press("Open a folder of images…")
    user.settle()
    return user


@pytest.fixture
def searched(loaded):
    """The photographs, searched to level 4 with the thesis's patches, with the compositions in view."""
    loaded.state.change_settings(levels=4, patches="thesis")
    loaded.run()
    return loaded
