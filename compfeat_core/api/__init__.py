"""The verbs: one function for each thing that Compfeat does, which the window, the command line and Python all call.

A module's verbs are declared when `compfeat_core/__init__.py` imports it.
"""

from dataclasses import replace
from functools import cache

from compfeat_core.api.verbs import DECLARED, Verb
from compfeat_core.presentation import presenters


@cache
def all_verbs() -> dict[str, Verb]:
    """By name: those that are declared, and for each other stage or family one that calls `learn`."""
    verbs = dict(DECLARED)
    for each in presenters():
        if each.step and each.command not in verbs:
            help = each.command_help or each.help[0].lower() + each.help[1:].rstrip(".")
            verbs[each.command] = replace(DECLARED["run"], name=each.command, aim=each.step.aim, help=help)
    return verbs
