"""The search's figures and the window's, on a folder of images: python -m tests.benchmarks FOLDER"""

import subprocess
import sys

if __name__ == "__main__":
    for part in ("search", "window"):  # each in a fresh process, since start-up is measured too
        if status := subprocess.call([sys.executable, "-m", f"tests.benchmarks.{part}", *sys.argv[1:]]):
            sys.exit(status)
