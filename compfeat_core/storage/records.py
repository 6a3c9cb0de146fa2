"""Runs and plates as parts of the document: trees of JSON values, arrays and `Files`, with a record for each stage.

Types come from our own annotations, never from the file, so a file can name nothing to construct or call.
"""

from dataclasses import fields, is_dataclass, replace
from enum import StrEnum
from functools import partial
from typing import Any, TypeVar

import cattrs
import numpy as np
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn

from compfeat_core.pipeline import (
    Data,
    FlatSettings,
    ImageArray,
    Option,
    Options,
    Result,
    Run,
    Settings,
    named,
    require,
    stages,
)
from compfeat_core.presentation import FigureSettings
from compfeat_core.presentation.plates import Panel, PanelOptions, Plate
from compfeat_core.runtime.files import Paths
from compfeat_core.storage.archive import Files, Refusal

Flat = TypeVar("Flat", bound=FlatSettings)


class UnknownContent(Exception):
    """Something that a later release wrote: it is not damage."""


def encode_run(run: Run) -> Data:
    """The run as a part of the document."""
    records = {name: {key: _encode(part) for key, part in vars(each).items()} for name, each in run.results.items()}
    statements = {name: [_encode(each) for each in own] for name, own in run.statements.items()}
    return {
        "name": run.name,
        "paths": _encode(run.paths, Paths),
        "settings": encode_settings(run.settings),
        "results": records | run.unknown,
        "statements": statements,
        "learned": run.learned and encode_run(run.learned),
    } | ({"given": _encode(run.arrays, tuple[ImageArray, ...])} if run.arrays else {})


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
    given = _decode(tuple[ImageArray, ...], data.get("given", []))
    run = Run(_decode(str, data["name"]), _decode(Paths, data["paths"]), settings, results, learned, unknown, given)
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
    return _with_files_marked(settings.as_dict(), settings.declared()) | settings.unknown


def decode_settings(view: type[Flat], data: Data) -> Flat:
    """Settings of the class `view`. What this release does not know is kept in their `unknown`."""
    unknown = _unknown_among(data, view.declared())
    known = _with_files_plain({name: value for name, value in data.items() if name not in unknown})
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
        figure, run, other = _decode(str, rest.pop("figure")), rest.pop("run"), rest.pop("other")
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
        return tuple(_decode({each.name: each.statement for each in stages() if each.statement}[name], x) for x in data)
    except (KeyError, ValueError, UnknownContent):
        raise Refusal("The experiment holds edits that only a newer Compfeat can read: upgrade to open it.") from None


def _decode_record(name: str, record: Any) -> Result:
    if name not in [each.name for each in stages()]:
        raise UnknownContent
    maker, version = named(name), _decode(int, record["version"])
    if version > maker.version or record.keys() - {entry.name for entry in fields(Result)}:
        raise UnknownContent
    value = record["value"] if version == maker.version else maker.migrate(version, record["value"])
    settings = maker.former_defaults.get(version, {}) | record["settings"]
    parts = {"value": _decode(maker.result, value), "settings": _decode(maker.settings, settings)}
    others = {"inputs": tuple[str, ...], "complete": bool, "identity": str}
    return Result(version=version, **parts, **{key: _decode(kind, record[key]) for key, kind in others.items()})


def _decode(kind: Any, data: Any) -> Any:
    """The value of type `kind` that `data` holds. A field that `data` lacks takes its default."""
    try:
        return _converter.structure(data, kind)
    except cattrs.ForbiddenExtraKeysError as error:
        raise UnknownContent from error


def _unknown_among(values: dict[str, Any], declared: dict[str, Option]) -> dict[str, Any]:
    """The settings, and the values of a setting, that this release does not have."""

    def is_known(option: Option, value: object) -> bool:
        if type(value) is not type(option.default) or isinstance(value, bool | tuple):
            return True  # if it is of the wrong type, that is damage
        if option.choices:
            return value in option.choices
        return not isinstance(value, int | float) or option.low <= value <= option.high

    return {name: value for name, value in values.items() if not (name in declared and is_known(declared[name], value))}


def _with_files_marked(values: dict[str, Any], declared: dict[str, Option]) -> dict[str, Any]:
    """The settings, with those that name a file wrapped in `Files`."""
    return {name: Files((value,)) if value and declared[name].file else value for name, value in values.items()}


def _with_files_plain(values: dict[str, Any]) -> dict[str, Any]:
    """The inverse of `_with_files_marked`."""
    return {name: value.paths[0] if isinstance(value, Files) else value for name, value in values.items()}


def _options(data: dict[str, Any], group: type[Options]) -> Options:
    if _unknown_among(data, group.declared()):
        raise UnknownContent
    return group(**_with_files_plain(data))


def _expect(kind: type, data: Any, _: Any = None) -> Any:
    if not isinstance(data, (int, float) if kind is float else kind):
        raise TypeError(f"expected {kind.__name__}, found {type(data).__name__}")
    return data


def _stored_names(kind: Any) -> dict[str, Any]:
    """A field that was renamed keeps its first name in files, which its metadata gives as "stored_as"."""
    renamed = [each for each in fields(kind) if "stored_as" in each.metadata] if is_dataclass(kind) else []
    return {each.name: cattrs.override(rename=each.metadata["stored_as"]) for each in renamed}


_converter = cattrs.Converter(forbid_extra_keys=True, detailed_validation=False)
_encode = _converter.unstructure
for _scalar in (bool, int, float, str):  # left alone, cattrs would turn anything into one
    _converter.register_structure_hook(_scalar, partial(_expect, _scalar))
_converter.register_structure_hook(
    np.ndarray, lambda data, _: data if isinstance(data, np.ndarray) else np.array(_expect(float, data))
)
_converter.register_structure_hook(StrEnum, lambda data, kind: kind(data))
_converter.register_unstructure_hook(Options, lambda options: _with_files_marked(options.altered, options.declared()))
_converter.register_structure_hook(Options, _options)
_converter.register_unstructure_hook_func(lambda kind: kind == Paths, Files)
_converter.register_structure_hook_func(lambda kind: kind == Paths, lambda data, _: _expect(Files, data).paths)
_converter.register_unstructure_hook_factory(
    lambda kind: bool(_stored_names(kind)),
    lambda kind: make_dict_unstructure_fn(kind, _converter, **_stored_names(kind)),
)
_converter.register_structure_hook_factory(
    lambda kind: bool(_stored_names(kind)), lambda kind: make_dict_structure_fn(kind, _converter, **_stored_names(kind))
)
