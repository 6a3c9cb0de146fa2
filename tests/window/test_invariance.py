from compfeat_app.panels.compositions.selection import Inspector
from compfeat_core.presentation.command_line import command_line


def test_ticking_symmetries_makes_families_that_open(loaded):
    user = loaded
    user.state.change_settings(levels=3, patches="thesis", scales=2)
    user.step("compositions")
    for name in ("mirror", "turn", "polarity", "mirror"):
        user.press(name)
    assert user.state.run.settings.symmetry == ("turn", "polarity")
    user.run()
    user.tab("Members")
    hierarchy, inspector = user.state.run.hierarchy, user.find(Inspector)
    members = len(hierarchy.members(inspector.selection[-1]))
    assert members > 1
    assert inspector.members.isVisible() and inspector.members.sections[0].count == members
    assert "--symmetry=turn --symmetry=polarity" in command_line(user.state.run)
