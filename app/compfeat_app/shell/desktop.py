"""Adding Compfeat to a Linux desktop's menu, as the program that opens .compfeat files."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from platformdirs import user_data_path

import compfeat_resources
from compfeat_core.errors import CompfeatError

MIME_TYPE = "application/x-compfeat"
ENTRY = f"""[Desktop Entry]
Type=Application
Name=Compfeat
Comment=A laboratory for the structure of images
Exec={{command}} %F
Icon=compfeat
Categories=Science;ImageProcessing;
MimeType={MIME_TYPE};
"""
MIME_INFO = f"""<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="{MIME_TYPE}"><comment>Compfeat experiment</comment><glob pattern="*.compfeat"/></mime-type>
</mime-info>
"""


def add_to_menu() -> str:
    """Write the user's own desktop entry, icon and file type, for this very program. Gives a sentence that says so."""
    if not sys.platform.startswith("linux"):
        raise CompfeatError("Only a Linux desktop's menu can be added to: make a shortcut to the program instead.")
    words = [sys.executable] if getattr(sys, "frozen", False) else [sys.executable, "-P", "-m", "compfeat_app"]
    icon, share = Path(compfeat_resources.__file__).parent / "icons" / "compfeat.svg", user_data_path()
    files = {
        "applications/compfeat.desktop": ENTRY.format(command=" ".join(map(_quote, words))),
        "mime/packages/compfeat.xml": MIME_INFO,
        "icons/hicolor/scalable/apps/compfeat.svg": icon.read_text("utf-8"),
    }
    for name, text in files.items():
        (share / name).parent.mkdir(parents=True, exist_ok=True)
        (share / name).write_text(text, "utf-8")
    for tool, folder in (("update-mime-database", "mime"), ("update-desktop-database", "applications")):
        if program := shutil.which(tool, path=os.defpath):
            subprocess.run([program, share / folder], env={}, capture_output=True, check=False)  # not our libraries
    return "Compfeat is in the desktop's menu, and opens .compfeat files. Do this again if you move it."


def _quote(word: str) -> str:
    """As the Desktop Entry Specification has it: escaped once for the quotes, and once more as a string."""
    return '"' + re.sub(r'["`$\\]', r"\\\g<0>", word).replace("\\", "\\\\").replace("%", "%%") + '"'
