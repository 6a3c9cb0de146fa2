"""Runs and plates as parts of the document. A run has one versioned record for each stage."""

from dataclasses import fields, replace
from typing import Any, TypeVar

from compfeat_core.pipeline import Data, FlatSettings, ImageArray, Result, Run, Settings, named, require, stages
from compfeat_core.presentation import FigureSettings
from compfeat_core.presentation.plates import Panel, PanelOptions, Plate
from compfeat_core.runtime.files import Paths
from compfeat_core.storage.archive import Refusal
from compfeat_core.storage.codec import (
    UnknownContent,
    decode,
    encode,
    unknown_among,
    with_files_marked,
    with_files_plain,
)

Flat = TypeVar("Flat", bound=FlatSettings)


def encode_run(run: Run) -> Data:
    """The run as a part of the document."""
    records = {name: {key: encode(part) for key, part in vars(each).items()} for name, each in run.results.items()}
    statements = {name: [encode(each) for each in own] for name, own in run.statements.items()}
    return {
        "name": run.name,
        "paths": encode(run.paths, Paths),
        "settings": encode_settings(run.settings),
        "results": records | run.unknown,
        "statements": statements,
        "learned": run.learned and encode_run(run.learned),
    } | ({"given": encode(run.arrays, tuple[ImageArray, ...])} if run.arrays else {})


def decode_run(data: Data) -> Run:
    """The run that `encode_run` wrote. Each result is checked, and migrated if it is of an earlier version."""
    results, unknown = {}, {}
    for name, record in data["results"].items():
        try:
            results[name] = _decode_record(name, record)
        except UnknownContent:
            unknown[name] = record
    learned = None if data["learned"] is None else decode_run(data["learned"])
    settings = decode_settings(Settings, data["settings"])
    given = decode(tuple[ImageArray, ...], data.get("given", []))
    run = Run(decode(str, data["name"]), decode(Paths, data["paths"]), settings, results, learned, unknown, given)
    run = replace(
        run, statements={name: _decode_statements(name, own) for name, own in data.get("statements", {}).items()}
    )
    for name in results:
        named(name).check(run)
        value = named(name).fill_in_loaded(run)
        complete = results[name].complete and not named(name).is_partly_stale(value)
        results[name] = replace(results[name], value=value, complete=complete)
    return run


def encode_settings(settings: FlatSettings) -> Data:
    """Every value by its name, with those that a later release wrote."""
    return with_files_marked(settings.as_dict(), settings.declared()) | settings.unknown


def decode_settings(view: type[Flat], data: Data) -> Flat:
    """Settings of the class `view`. What this release does not know is kept in their `unknown`."""
    unknown = unknown_among(data, view.declared())
    known = with_files_plain({name: value for name, value in data.items() if name not in unknown})
    return view(unknown=unknown).with_values(known)


def encode_plate(plate: Plate) -> Data:
    """The plate as a part of the document."""
    panels = [
        {"figure": each.figure, "run": each.run, "other": each.other, "settings": encode_settings(each.settings)}
        | each.placing.as_dict()
        | each.unknown
        for each in plate.panels
    ]
    return {"panels": panels, "settings": encode_settings(plate.settings)} | plate.unknown


def decode_plate(data: Data, runs: int) -> Plate:
    """The plate that `encode_plate` wrote, in an experiment of so many `runs`."""

    def panel(rest: Data) -> Panel:
        figure, run, other = decode(str, rest.pop("figure")), rest.pop("run"), rest.pop("other")
        settings = decode_settings(FigureSettings, rest.pop("settings"))
        placing = PanelOptions(**{name: rest.pop(name) for name in PanelOptions.declared() if name in rest})
        index = range(runs).index
        return Panel(figure, index(run), None if other is None else index(other), settings, placing, rest)

    rest = dict(data)
    panels = tuple(panel(dict(each)) for each in rest.pop("panels"))
    require("plates", bool(panels))
    return Plate(panels, decode_settings(FigureSettings, rest.pop("settings")), rest)


def _decode_statements(name: str, data: list[Any]) -> tuple[Any, ...]:
    """Going on without one would show, and build on, something other than what the user said."""
    try:
        return tuple(decode({each.name: each.statement for each in stages() if each.statement}[name], x) for x in data)
    except (KeyError, ValueError, UnknownContent):
        raise Refusal("The experiment holds edits that only a newer Compfeat can read: upgrade to open it.") from None


def _decode_record(name: str, record: Any) -> Result:
    if name not in [each.name for each in stages()]:
        raise UnknownContent
    maker, version = named(name), decode(int, record["version"])
    if version > maker.version or record.keys() - {entry.name for entry in fields(Result)}:
        raise UnknownContent
    value = record["value"] if version == maker.version else maker.migrate(version, record["value"])
    settings = maker.former_defaults.get(version, {}) | record["settings"]
    parts = {"value": decode(maker.result, value), "settings": decode(maker.settings, settings)}
    others = {"inputs": tuple[str, ...], "complete": bool, "identity": str}
    return Result(version=version, **parts, **{key: decode(kind, record[key]) for key, kind in others.items()})
