"""The upgrade from format 2, whose runs have no statements. What it says of that format's stages never changes."""

from dataclasses import replace

from compfeat_core.pipeline import Data, Run, named
from compfeat_core.storage.records import decode_run

CURATED, DROPPED = "vocabulary", ("pages", "waiting")
TABLE, TABLE_CHOICE, TABLE_DEFAULT = "gray-table", "side_by_side", ["whitening", "ica", "sparse", "isa", "tica"]


def upgrade_run(data: Data) -> Run:
    """A run of the document, with the statements that its curation implies."""
    dropped = _drop_fields(data)
    run = decode_run(data)
    statements = named(CURATED).migrate_statements(run, dropped) if CURATED in run.results else ()
    return replace(run, statements={CURATED: statements}) if statements else run


def _drop_fields(data: Data) -> Data:
    if data["learned"]:
        _drop_fields(data["learned"])
    _detach_table(data)
    curation = data["results"].get(CURATED, {}).get("value", {}).get("curation", {})
    return {name: curation.pop(name) for name in DROPPED if name in curation}


def _detach_table(data: Data) -> None:
    """The table of models was made from their fits. It is now made from the images that those were made from."""
    if list(data["settings"].get(TABLE_CHOICE, ())) == TABLE_DEFAULT:
        del data["settings"][TABLE_CHOICE]
    if table := data["results"].get(TABLE):
        fits = (each for each in data["results"].values() if each["identity"] in table["inputs"])
        table["inputs"] = next(fits, table)["inputs"]
        for name in "gray_patch_size", "gray_dimensions":
            table["settings"].pop(name, None)
