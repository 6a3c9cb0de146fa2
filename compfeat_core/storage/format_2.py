"""The upgrade from format 2, whose runs have no statements. What it says of that format's stages never changes."""

from dataclasses import replace

from compfeat_core.pipeline import Data, Run, named
from compfeat_core.storage.records import decode_run

CURATED, DROPPED = "vocabulary", ("pages", "waiting")


def upgrade_run(data: Data) -> Run:
    """A run of the document, with the statements that its curation implies."""
    dropped = _drop_fields(data)
    run = decode_run(data)
    statements = named(CURATED).migrate_statements(run, dropped) if CURATED in run.results else ()
    return replace(run, statements={CURATED: statements}) if statements else run


def _drop_fields(data: Data) -> Data:
    if data["learned"]:
        _drop_fields(data["learned"])
    curation = data["results"].get(CURATED, {}).get("value", {}).get("curation", {})
    return {name: curation.pop(name) for name in DROPPED if name in curation}
