import csv
import json

import numpy as np
import pytest

import compfeat_core as compfeat
from compfeat_app.cli import main
from compfeat_core.presentation import Request, catalogue
from tests.compare.making import LYING_EDGE, UPRIGHT_EDGE, pictures, three_folders
from tests.making import JOB, folder_of

SMALL = {"patches": "thesis", "levels": 3}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return three_folders(tmp_path_factory.mktemp("groups"))


@pytest.fixture(scope="module")
def run(folders):
    return compfeat.compare(folders, job=JOB, **SMALL)


def row_with(data, cells):
    return next(row for row in data["differences"] if row["cells"] == cells)


def test_planted_edges_tell_the_groups_apart_and_halves_of_one_group_do_not(run):
    data = compfeat.summary(run)
    rows = data["differences"]
    assert [(group["name"], group["images"]) for group in data["groups"]] == [
        ("upright", 12),
        ("lying", 12),
        ("round", 12),
    ]
    assert sorted(row["cells"] for row in rows) == sorted(
        each["cells"] for level in data["levels"] for each in level["kept"]
    )
    assert [row["effect"] for row in rows] == sorted((row["effect"] for row in rows), reverse=True)
    assert [row["p"] for row in rows] == sorted(row["p"] for row in rows)
    for group, cells in enumerate([UPRIGHT_EDGE, LYING_EDGE]):
        row = row_with(data, cells)
        assert row["differs"] and row["low"][group] > row["high"][1 - group]
    assert data["control"] == {"group": "upright", "units": [6, 6], "differences": 0}
    assert not data["group_warnings"]


def test_a_rate_is_the_mean_of_the_images_own_at_every_pixel(run):
    states = [run.patches.representatives.tolist().index(219)]
    rates = []
    for image in range(12):
        windows = np.lib.stride_tricks.sliding_window_view(run.corpus.pixels(image), (3, 3))
        posterior = run.mixture.posterior[windows.reshape(*windows.shape[:2], 9) @ 2 ** np.arange(9)[::-1], states]
        rates.append((posterior[:-3] * posterior[3:]).mean())
    assert row_with(compfeat.summary(run), UPRIGHT_EDGE)["rates"][0] == pytest.approx(np.mean(rates), rel=1e-3)


def test_the_command_gives_what_python_does_and_can_use_saved_compositions(run, folders, tmp_path, capsys):
    def printed(*words):
        assert main(["compare", *map(str, words), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    saved, applied = tmp_path / "saved.compfeat", tmp_path / "applied.compfeat"
    whole = printed(*folders, "--patches", "thesis", "--levels", 3, "--out", saved)
    assert whole == compfeat.summary(run)
    two = printed(folders[1], folders[0], "--using", saved, "--out", applied)
    assert [group["name"] for group in two["groups"]] == ["lying", "upright"]
    assert len(two["differences"]) == len(whole["differences"])
    assert row_with(two, LYING_EDGE)["rates"] == pytest.approx(row_with(whole, LYING_EDGE)["rates"][1::-1])
    assert (
        two
        == compfeat.summary(compfeat.compare(folders[1::-1], using=saved))
        == compfeat.summary(compfeat.load(applied).run)
    )
    assert main(["show", str(saved)]) == 0
    assert "differ between the groups" in capsys.readouterr().out


def test_one_group_is_refused_before_anything_is_learned(folders):
    partials = []
    with pytest.raises(compfeat.CompfeatError, match="two or more groups"):
        compfeat.compare(folders[0], job=compfeat.Job(on_partial=partials.append))
    assert partials[-1].status("patches") == "missing"


@pytest.mark.parametrize(
    ("shape", "power", "settings", "words"),
    [
        ((144, 144), 1, {}, "longest side is 72 pixels in upright and 144 pixels in other"),
        ((144, 144), 1, {"max_side": 72}, "reduced 1× in upright and 2× in other"),
        ((72, 72), 5, {"threshold": "otsu"}, "threshold cuts the groups differently"),
    ],
)
def test_groups_that_differ_in_scale_or_threshold_are_warned_of(folders, tmp_path, shape, power, settings, words):
    other = folder_of(tmp_path / "other", [255 * (each / 255) ** power for each in pictures(4, 3, 9, shape)])
    run = compfeat.compare([folders[0], other], job=JOB, patches="thesis", levels=2, **settings)
    assert words in compfeat.summary(run)["group_warnings"][-1]
    assert words in catalogue.sheet("differences", Request(run)).caption


def test_the_figure_fits_a_page_and_the_table_has_every_row(run, tmp_path):
    for width in (85, 170):
        assert compfeat.figure(run, "differences", width=width).get_size_inches()[1] * 25.4 < 240
    assert {"Commonest in upright", "Commonest in lying"} <= {
        *catalogue.sheet("differences", Request(run)).panes[0].sections
    }
    compfeat.export(run, "differences", tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        table = [(json.loads(row["cells"]), float(row["high_lying"]), float(row["p"])) for row in csv.DictReader(file)]
    assert table == [(row["cells"], row["high"][1], row["p"]) for row in compfeat.summary(run)["differences"]]
    matches = catalogue.sheet("group-matches", Request(run)).table.rows
    assert matches and all(image.startswith(f"{group}/") for group, image, *_ in matches)


@pytest.mark.parametrize(
    ("settings", "tells_apart"),
    [({"symmetry": ["turn"]}, False), ({"scales": 2, "slack": 1}, True), ({"threshold": "local", "cuts": 3}, True)],
)
def test_rates_follow_the_invariances_and_are_the_features(folders, settings, tells_apart):
    run = compfeat.compare(folders[:2], job=JOB, patches="thesis", levels=2, **settings)
    data = compfeat.summary(run)
    assert any(row["differs"] for row in data["differences"]) == tells_apart
    features = compfeat.feature_matrix(run, features_from="compositions", job=JOB)
    for row in data["differences"]:
        column = features.features[:, features.columns.index(f"composition {row['order']}:{row['rank']}")]
        assert row["rates"] == pytest.approx(column.reshape(2, 12).mean(axis=1), rel=1e-4)


def test_nothing_kept_is_no_error(run):
    empty = run.changed(min_count=1_000_000).compute("differences", job=JOB)
    assert compfeat.summary(empty)["differences"] == []


def test_coasts_have_lying_edges_and_tall_buildings_upright_ones(shared):
    classes = shared / "data" / "scene-classes"
    data = compfeat.summary(compfeat.compare([classes / name for name in ("Coast", "Forest", "TallBuilding")], **SMALL))
    assert sum(row["differs"] for row in data["differences"]) >= 20
    known = {  # counted on one grid alone, where a forest has few upright edges and so a rough rate
        (219, 1, 0): [0.00005, 0.00023, 0.0036],
        (448, 0, 1): [0.0025, 0.00028, 0.0010],
    }
    for (code, down, across), rates in known.items():
        row = row_with(data, [[down * step, across * step, code] for step in range(3)])
        assert row["differs"] and row["rates"] == pytest.approx(rates, rel=0.25, abs=7e-5)
