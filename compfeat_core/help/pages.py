"""A stage's page is NAME.md, beside its presenter. The others are in this folder."""

import re
from functools import cache
from importlib.resources import files

from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Run
from compfeat_core.presentation import FigureSettings, presenters

START, GLOSSARY, WORKED_EXAMPLE = "start", "glossary", "worked-example"
TERM_SCHEME = "term:"


@cache
def pages() -> dict[str, str]:
    """The Markdown of every page, by topic. Each begins with its title."""
    own = {file.name[:-3]: file.read_text("utf-8") for file in files(__package__).iterdir() if file.name[-3:] == ".md"}
    found = {START: own[START]}
    for each in presenters():
        folder = files(type(each).__module__.rpartition(".")[0])
        if each.step:
            file, title = folder / f"{each.name}.md", each.title if each.family else each.step.title
            found[each.name] = f"# {title}\n\n{file.read_text('utf-8') if file.is_file() else each.help}"
        if each.paired_step:
            found[each.paired_step.key] = (folder / f"{each.paired_step.key}.md").read_text("utf-8")
    return found | dict(sorted(own.items()))


def title_of(page: str) -> str:
    """The heading that a page of Markdown begins with."""
    return page.partition("\n")[0].removeprefix("# ")


@cache
def glossary() -> dict[str, str]:
    """Each term's definition."""
    entries = (paragraph.removeprefix("**").partition("**: ") for paragraph in pages()[GLOSSARY].split("\n\n")[1:])
    return {term.lower(): " ".join(definition.split()) for term, _, definition in entries}


def explanation(topic: str, run: Run | None = None, focus: FigureSettings | None = None) -> str:
    """A page or a term. With a run, a stage's page ends with its equations worked through on that run's numbers."""
    if topic not in pages():
        if topic.lower() in glossary():
            return f"# {topic[0].upper()}{topic[1:]}\n\n{glossary()[topic.lower()]}\n"
        raise CompfeatError(f"There is no page or term called {topic}: the pages are {', '.join(pages())}.")
    shown = next((each for each in presenters() if each.name == topic), None)
    worked = shown.worked_example(run, focus or FigureSettings()) if shown and run and run.coherent(topic) else ()
    return "\n\n".join([pages()[topic].rstrip(), *(re.sub("^## ", "### ", text) for text in worked)]) + "\n"


def with_terms_linked(page: str) -> str:
    """The first use of each of the glossary's terms becomes a link, but not in a heading, an equation or emphasis."""
    seen = {title_of(page).lower()}

    def link(found: re.Match[str]) -> str:
        if not (term := found[1]) or term.lower() in seen:
            return found[0]
        seen.add(term.lower())
        return f"[{found[0]}](<{TERM_SCHEME}{term}>)"

    terms = "|".join(sorted(map(re.escape, glossary()), key=len, reverse=True))
    return re.sub(rf"(?im)^[#>].*|\*\*.+?\*\*|\*.+?\*|`.+?`|(?<![\w-])({terms})s?(?![\w-])", link, page)
