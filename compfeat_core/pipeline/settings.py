"""Every stage's settings under one flat set of names, as the flags and the keywords have them."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from compfeat_core.pipeline.options import Group, Option, Options, checked, setting
from compfeat_core.pipeline.registry import stages
from compfeat_core.stages import PRESET_HELP, PRESETS, SettingTypes


@dataclass(frozen=True)
class FlatSettings:
    """A view of several groups of options. Each setting is an attribute, and `only` gives one group, typed."""

    altered: dict[str, Any] = field(default_factory=dict)
    """The values that are not their defaults."""
    unknown: dict[str, Any] = field(default_factory=dict, repr=False)
    """Settings of a later release, from a file, kept to be saved again."""

    @classmethod
    def option_groups(cls) -> list[type[Options]]:
        raise NotImplementedError

    @classmethod
    @cache
    def declared(cls) -> dict[str, Option]:
        """Groups share a setting by inheriting it. Two declarations of one name are a clash."""
        options: dict[str, Option] = {}
        for group in cls.option_groups():
            for name, option in group.declared().items():
                if options.setdefault(name, option) is not option or hasattr(cls, name):
                    raise TypeError(f"{group.__name__} declares the setting {name}, but that name is taken.")
        return options

    if not TYPE_CHECKING:  # mypy has the settings' types from `stages`, and would take any name if it saw this

        def __getattr__(self, name: str) -> Any:
            if name not in self.declared():
                raise AttributeError(f"There is no setting called {name}.")
            return self.altered.get(name, self.declared()[name].default)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.declared()]

    def __hash__(self) -> int:
        return hash(frozenset(self.altered.items()))

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.declared()}

    def hand_work(self, *names: str) -> set[tuple[str, Any]]:
        """Each value that is hand work, after its noun: of these settings, or else of all."""
        nouns = {name: self.declared()[name].hand_work for name in names or self.altered}
        return {(noun, value) for name, noun in nouns.items() if noun for value in getattr(self, name)}

    def only(self, group: type[Group]) -> Group:
        """One group's settings. Each is made once, since every check of a run's status asks for many."""
        made: dict[type[Group], Group] = vars(self).setdefault("_groups", {})
        if group not in made:
            made[group] = group(**{name: self.altered[name] for name in group.declared() if name in self.altered})
        return made[group]

    def changed(self, **changes: Any) -> Self:
        return self.with_values(changes)

    def with_values(self, values: dict[str, Any]) -> Self:
        """With just these values: nothing follows from them."""
        declared = self.declared()
        merged = self.altered | checked(declared, values)
        return replace(
            self,
            altered={name: value for name, value in merged.items() if value != declared[name].default},
            unknown={name: value for name, value in self.unknown.items() if name not in values},
        )


class Preset(Options):
    kind: str = setting(PRESETS[0], "Kind of images", PRESET_HELP, choices=PRESETS)


class Settings(FlatSettings, SettingTypes):
    """Those of a run. Make them with `Settings().changed(name=value, ...)`, which works as the flags do."""

    @classmethod
    def option_groups(cls) -> list[type[Options]]:
        return [Preset, *(stage.settings for stage in stages())]

    def changed(self, **changes: Any) -> Self:
        """These settings with `changes`, and with whatever follows from them and is not itself among them."""
        declared = self.declared()
        changes, implied = checked(declared, changes), dict[str, Any]()
        if "kind" in changes:
            for stage in stages():
                implied |= {name: declared[name].default for preset in stage.presets.values() for name in preset}
                implied |= stage.presets.get(changes["kind"], {})
        for stage in stages():
            implied |= stage.implied_settings(self, changes)
        return self.with_values(implied | changes)

    def default_stages(self) -> list[str]:
        """The names of the stages that are computed when none is named."""
        return [stage.name for stage in stages() if stage.is_default(self)]
