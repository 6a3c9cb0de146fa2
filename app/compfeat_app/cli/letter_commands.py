"""The commands that take what was found away: `occurrences`, `curate` and `transcribe`."""

from argparse import ArgumentTypeError, Namespace
from collections import Counter

from compfeat_app.cli.destination import Destination
from compfeat_app.cli.experiments import opened
from compfeat_app.cli.parser import Commands, given
from compfeat_app.cli.printing import print_json, print_run
from compfeat_app.cli.progress import terminal_job
from compfeat_core.api import read
from compfeat_core.presentation import FigureSettings
from compfeat_core.tasks.read.stage import VOCABULARY
from compfeat_core.text import counted

EDITS = {
    "split": ("IDS", "set each apart from its variants; one that has none is cut in two by shape"),
    "split_pieces": ("PIECES", "make a new entry of these occurrences, by the CSV's column `piece`"),
    "merge": ("IDS", "list these entries under the first"),
    "reject": ("IDS", "leave these entries out of the occurrences and the text"),
    "reject_pieces": ("PIECES", "leave these occurrences out"),
    "restore": ("IDS", "take rejected entries back"),
}


def declare(commands: Commands) -> None:
    parser = commands.add("occurrences", "list where compositions or letters lie on the source images", occurrences)
    parser.add_saved()
    parser.add_argument("--entry", type=_numbers, action="extend", metavar="IDS", help="default: every letter")
    parser.add_argument("--out", metavar="FILE.csv", help="write their boxes here")
    parser.add_argument("--crops", metavar="FOLDER", help="write each here, cut from its source")
    parser.add_force()
    parser.add_json()
    parser.add_threads()
    parser.add_settings(FigureSettings, ["select", "sort", "min_strength", "all_alignments"])

    parser = commands.add("curate", "name, merge, split or reject a saved vocabulary's letters", curate)
    parser.add_saved()
    naming = "name an entry and its variants; may be repeated"
    parser.add_argument("--name", type=_naming, action="append", default=[], metavar="ID=TEXT", help=naming)
    for name, (metavar, help) in EDITS.items():
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, type=_numbers, action="append", default=[], metavar=metavar, help=help)
    parser.add_argument("--out", metavar="FILE.compfeat", help="save here (default: over the experiment)")
    parser.add_force()
    parser.add_json()

    parser = commands.add("transcribe", "read the pages with the names of their letters", transcribe)
    parser.add_saved()
    parser.add_argument("--image", type=int, metavar="N", help="only the page with this number")
    parser.add_argument("--out", metavar="FILE", help="a .txt file, or .xml for ALTO (default: print the text)")
    parser.add_force()


def occurrences(options: Namespace) -> None:
    experiment, settings = opened(options), given(options, FigureSettings)
    outputs = {"out": options.out, "crops": options.crops, "force": options.force}
    with terminal_job(options.threads) as job:
        found = read.occurrences(experiment, entry=options.entry, job=job, **outputs, **settings)
    corpus = experiment.run.corpus
    counts = {"image": (corpus.names, Counter(found["image"])), "group": (corpus.group_names, Counter(found["group"]))}
    if options.json:
        listed = {f"{key}s": [{"name": x, "count": count[x]} for x in names] for key, (names, count) in counts.items()}
        print_json({"count": len(found["image"])} | listed)
        return
    print(counted(len(found["image"]), "occurrence"))
    for key, (names, count) in counts.items():
        if len(names) > 1 and count:
            print(f"\nBy {key}:", *(f"{count[name]:>9,}  {name}" for name in names if count[name]), sep="\n")


def curate(options: Namespace) -> None:
    out = Destination.of(options.out or options.file, options.force)
    experiment = opened(options)
    assert out is not None
    edits = [{name: numbers} for name in EDITS for numbers in getattr(options, name)]
    edits.insert(len(options.split + options.split_pieces + options.merge), {"names": dict(options.name)})
    run = experiment.run
    for edit in edits:
        run = read.curate(run, **edit)
    out.check(experiment.with_run(run))
    out.save(experiment.with_run(run))
    if options.json:
        print_run(run, as_json=True)
        return
    alphabet = VOCABULARY.alphabet(run)
    for entry in range(len(VOCABULARY.alphabet(experiment.run)), len(alphabet)):
        size = counted(int(alphabet.counts[entry]), "occurrence")
        print(f"Entry {entry} is new: {size}, from entry {alphabet.origins[entry]}.")
    print(alphabet.progress())


def transcribe(options: Namespace) -> None:
    experiment = opened(options)
    with terminal_job() as job:
        text = read.transcribe(experiment, image=options.image, out=options.out, force=options.force, job=job)
    print(f"Wrote {options.out}.\n" if options.out else text, end="")


def _numbers(text: str) -> list[int]:
    if not all(word.strip().isdecimal() for word in text.split(",")):
        raise ArgumentTypeError(f"{text} is not a whole number, or several with commas between")
    return [int(word) for word in text.split(",")]


def _naming(text: str) -> tuple[int, str]:
    entry, equals, name = text.partition("=")
    if not (equals and entry.isdecimal()):
        raise ArgumentTypeError(f"{text} is not an id and a name, such as 12=e")
    return int(entry), name
