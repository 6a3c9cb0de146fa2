"""The help pages, and the equations worked through on a run's own numbers."""

import math
import re
from fractions import Fraction

import pytest

import compfeat_core as compfeat
from compfeat_app.cli import main
from compfeat_core.help.pages import glossary, pages, with_terms_linked
from compfeat_core.presentation import presenters
from tests.making import JOB


@pytest.mark.parametrize("stage", [each.name for each in presenters() if each.step])
def test_every_step_has_a_page(stage):
    headings = re.findall(r"(?m)^## (What you see|What to try|The equation)", compfeat.explain(stage))
    assert headings == ["What you see", "What to try", "The equation"]


def test_terms_are_linked_once_and_never_in_equations_or_headings():
    page = "# Score\n\n## Patches\n\nA patch, two patches, *chance*, by chance: a score.\n\n> order\n"
    linked = "A [patch](<term:patch>), two patches, *chance*, by [chance](<term:chance>): a score."
    assert with_terms_linked(page).split("\n\n") == ["# Score", "## Patches", linked, "> order\n"]
    for term in re.findall(r"<term:(.+?)>", "".join(map(with_terms_linked, pages().values()))):
        assert term in pages() or glossary()[term.lower()] in compfeat.explain(term)


def value_of(side):
    arithmetic = re.sub(r"log₂ (\S+)", r"log2(\1)", side.replace("×", "*").replace(",", "").removesuffix(" bits"))
    return eval(arithmetic, {"log2": math.log2})


@pytest.mark.parametrize("settings", [{}, {"sparsen": "printed", "penalty": "1/3"}, {"symmetry": ["mirror", "turn"]}])
def test_the_worked_equations_are_true_arithmetic_and_agree_with_what_was_kept(learned, settings):
    run = learned.changed(holdout=0, patches="thesis", **settings).compute(job=JOB)
    level, verdicts = run.hierarchy.level(3), set()
    for rank in range(1, min(level.families, 40)):
        text = compfeat.explain("levels", run, select=f"3:{rank + 1}").removeprefix(pages()["levels"])
        counted, chance, score, distance = [line[2:].split(" = ")[-2:] for line in text.split("\n") if line[:1] == ">"]
        for left, right in (counted, chance, score, distance):
            assert value_of(left) == pytest.approx(value_of(right), rel=0.02, abs=0.01 * level.probability[rank])
        assert value_of(score[1]) == pytest.approx(level.score[rank], rel=0.01)
        assert (value_of(distance[1]) > Fraction(1, 3) - 0.001) == level.kept[rank] == ("is kept" in text)
        verdicts.add(bool(level.kept[rank]))
    assert verdicts == {True, False}


def test_the_command_prints_the_same_and_names_what_there_is(learned, saved, capsys):
    assert main(["explain", "levels", "--using", str(saved), "--select", "2:2"]) == 0
    assert capsys.readouterr().out == compfeat.explain("levels", learned, select="2:2")
    assert main(["explain", "nonsense"]) == 2
    assert "glossary" in capsys.readouterr().err
    with pytest.raises(compfeat.CompfeatError, match="no composition called 9:1"):
        compfeat.explain("levels", learned, select="9:1")
