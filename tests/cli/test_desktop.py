import configparser
import sys
from xml.etree import ElementTree

import pytest


@pytest.mark.skipif(not sys.platform.startswith("linux"), reason="only Linux has such a menu")
def test_a_bundle_adds_itself_to_the_menu_and_claims_its_files(compfeat, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "executable", "/my $5 apps/100%/compfeat")
    assert "menu" in compfeat("--add-to-menu").out
    (entry := configparser.RawConfigParser()).read(tmp_path / "applications" / "compfeat.desktop")
    assert entry["Desktop Entry"]["Exec"] == r'"/my \\$5 apps/100%%/compfeat" %F'
    (kind,) = ElementTree.parse(tmp_path / "mime" / "packages" / "compfeat.xml").getroot()
    assert (f"{kind.get('type')};", kind[1].get("pattern")) == (entry["Desktop Entry"]["MimeType"], "*.compfeat")
    assert (tmp_path / "icons/hicolor/scalable/apps" / f"{entry['Desktop Entry']['Icon']}.svg").is_file()
