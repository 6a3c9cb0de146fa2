"""A run as a part of the document, with one versioned record for each stage."""

from dataclasses import fields, replace
from typing import Any, TypeVar

from compfeat_core.files import Paths
from compfeat_core.given import Given
from compfeat_core.pipeline import Data, FlatSettings, Result, Run, Settings, named, stages
from compfeat_core.storage.codec import Unknown, decode, encode, unknown_among, with_files_marked, with_files_plain

Flat = TypeVar("Flat", bound=FlatSettings)


def encode_run(run: Run) -> Data:
    records = {name: {key: encode(part) for key, part in vars(each).items()} for name, each in run.results.items()}
    return {
        "name": run.name,
        "paths": encode(run.paths, Paths),
        "settings": encode_settings(run.settings),
        "results": records | run.unknown,
        "learned": run.learned and encode_run(run.learned),
    } | ({"given": encode(run.given, tuple[Given, ...])} if run.given else {})


def decode_run(data: Data) -> Run:
    results, unknown = {}, {}
    for name, record in data["results"].items():
        try:
            results[name] = _decode_record(name, record)
        except Unknown:
            unknown[name] = record
    learned = None if data["learned"] is None else decode_run(data["learned"])
    settings = decode_settings(Settings, data["settings"])
    given = decode(tuple[Given, ...], data.get("given", []))
    run = Run(decode(str, data["name"]), decode(Paths, data["paths"]), settings, results, learned, unknown, given)
    for name in results:
        named(name).check(run)
        results[name] = replace(results[name], value=named(name).completed(run))
    return run


def encode_settings(settings: FlatSettings) -> Data:
    return with_files_marked(settings.as_dict(), settings.declared()) | settings.unknown


def decode_settings(view: type[Flat], data: Data) -> Flat:
    unknown = unknown_among(data, view.declared())
    known = with_files_plain({name: value for name, value in data.items() if name not in unknown})
    return view(unknown=unknown).with_values(known)


def _decode_record(name: str, record: Any) -> Result:
    if name not in [each.name for each in stages()]:
        raise Unknown
    maker, version = named(name), decode(int, record["version"])
    if version > maker.version or record.keys() - {entry.name for entry in fields(Result)}:
        raise Unknown
    value = record["value"] if version == maker.version else maker.upgraded(version, record["value"])
    parts = {"value": decode(maker.result, value), "settings": decode(maker.settings, record["settings"])}
    others = {"inputs": tuple[str, ...], "complete": bool, "identity": str}
    return Result(version=version, **parts, **{key: decode(kind, record[key]) for key, kind in others.items()})
