"""Groups, films, arrays and corrections in the Images panel."""

import numpy as np
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from compfeat_app.panels.images import ImagesPanel
from tests.images.films import shots, write_film
from tests.images.pictures import photographs, save

GRAY = photographs(6)[..., 1]


def drop(user, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    buttons, keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    user.window.dropEvent(QDropEvent(QPointF(99, 99), Qt.DropAction.CopyAction, data, buttons, keys))
    user.settle()
    return user.find(ImagesPanel)


def test_groups_filter_the_images_and_come_from_a_table(user, tmp_path, answer):
    np.savez(tmp_path / "a.npz", images=GRAY, labels=list("abcabc"), others=GRAY[:2])
    panel = drop(user, tmp_path / "a.npz")
    assert "“Variable” chooses" in user.texts()
    user.choose(panel.groups.box, "b (2)")
    assert [panel.thumbnails.grid.place_of(image) is not None for image in range(3)] == [False, True, False]
    panel.original.view.turned.emit(1)
    assert user.state.image == 4
    user.set("variable", "others")
    answer(tmp_path / "g.csv").write_text("image;group\na.npz#1;p\na.npz#2;q")
    user.choose_from(user.window.sidebar.form.fields["groups"].menu(), "Choose…")
    assert user.state.run.compute("images").corpus.groups == ("p", "q")


def test_a_film_plays_round_and_stops(user, tmp_path):
    panel = drop(user, write_film(tmp_path / "a.mkv", shots(5)))
    seen = []
    user.state.changed.connect(lambda: seen.append(user.state.image))
    user.press("Play")
    user.until(lambda: 4 in seen and seen[-1] == 0)
    user.press("Pause")
    user.settle()
    assert list(dict.fromkeys(seen))[:4] == [1, 2, 3, 4]
    assert not panel.groups.box.isVisible() and "frame_step" in user.window.sidebar.form.fields


def test_a_correction_is_shown_and_can_be_turned_off(user, tmp_path):
    panel = drop(user, save(np.pad(GRAY[0], 20), tmp_path / "a.png"))
    assert "Trimmed of a flat border." in user.texts() and "64×48" in user.texts()
    assert not panel.player.button.isVisible() and "frame_step" not in user.window.sidebar.form.fields
    user.press("No corrections")
    user.settle()
    assert "Trimmed" not in user.texts() and "104×88" in user.texts()
