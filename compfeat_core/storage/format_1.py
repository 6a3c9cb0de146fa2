"""The upgrade from format 1. What it says of that format's stages is history, and never changes."""

from dataclasses import replace
from pathlib import Path

from compfeat_core.pipeline import Data, Result, Run, stages
from compfeat_core.storage.archive import Files, absolute


def upgrade_run(data: Data, path: Path) -> Data:
    """A run of the document of `path`, as format 2 has it."""
    records = {name: _record(name, record, path) for name, record in data["results"].items()}
    if learned := data["learned"]:
        blank = {"version": 1, "settings": {}, "inputs": [], "identity": "", "complete": True}
        results = {"mixture": blank | {"value": learned["mixture"]}, "levels": blank | {"value": learned["hierarchy"]}}
        learned = {"name": learned["name"], "paths": Files(()), "settings": {}, "results": results, "learned": None}
    return data | {"paths": Files(absolute(data["paths"], path)), "results": records, "learned": learned}


def renew_identities(run: Run) -> Run:
    """With the identities that its results would get today, so that reading the same images again outdates nothing."""
    renamed: dict[str, str] = {}
    results: dict[str, Result] = dict(run.results)
    for stage in stages():
        if old := results.get(stage.name):
            new = replace(old, inputs=tuple(renamed.get(each, each) for each in old.inputs)).with_identity(stage.name)
            results[stage.name], renamed[old.identity] = new, new.identity
    return replace(run, results=results)


def _record(name: str, record: Data, path: Path) -> Data:
    own = next((stage.settings.declared() for stage in stages() if stage.name == name), None)
    if own is None:
        return record
    value = dict(record["value"])
    value |= value.pop("arrays", {})  # a gray-level model's arrays had no fields of their own
    if name == "images":
        value["paths"] = Files(absolute(value["paths"], path))
    settings = {setting: held for setting, held in record["settings"].items() if setting in own}  # it held them all
    return record | {"version": 1, "value": value, "settings": settings}
