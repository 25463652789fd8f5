"""From a preset and a recipe's changes to the settings of each model."""

from typing import Any

from fairssl.datasets import Dataset
from fairssl.errors import InputError, unknown_name
from fairssl.experiments.recipes import (
    METHODS,
    SCALES,
    SHIPPED,
    Recipe,
    read_toml,
    shipped_names,
    validate,
)
from fairssl.settings import SETTINGS, TABLES, Training, View

PRESETS = SHIPPED / "presets"
# The method that trains each model of a comparison.
ROLES = {"baseline": "supervised", "ideal": "supervised"} | {name: name for name in METHODS}
# A ratio compares like with like only if all its models share these.
SHARED = ["network", "widths", "weak", "strong", "mirror", "text", "balanced"]


def default_preset(dataset: Dataset) -> str:
    """Choose by the shape of the inputs."""
    if dataset.is_text:
        return "text"
    if dataset.inputs.ndim == 2:
        return "vectors"
    return "photos" if dataset.inputs.shape[3] == 3 else "digits"


def resolve(recipe: Recipe, preset: str, search: bool = False) -> dict[str, Training]:
    """Return the settings of every role. To `search` is to keep the preset's alternatives."""
    if preset not in shipped_names(PRESETS):
        raise unknown_name("preset", preset, shipped_names(PRESETS))
    scales = read_toml(PRESETS / f"{preset}.toml")
    if recipe.scale not in scales:
        kind = f"scale for the {preset} preset:" if recipe.scale in SCALES else "scale"
        raise unknown_name(kind, recipe.scale, scales)
    for scale in SCALES:
        check_keys(getattr(recipe, scale))  # a misspelling counts even at a scale not in use
    own, settings = getattr(recipe, recipe.scale), {}
    for role in ROLES:
        by_hand = {"weight_decay", "weak", "strong"} & {*own, *own.get(role, {})}
        dropped: dict[str, list] = {} if search and not by_hand else {"alternatives": []}
        settings[role] = settings_of(role, [scales[recipe.scale] | dropped, own])
    return settings


def settings_of(role: str, tables: list[dict[str, Any]]) -> Training:
    """Later tables win, and within a table a role's own keys beat the common ones."""
    model = SETTINGS[ROLES[role]]
    values: dict[str, Any] = {}
    for table in tables:
        common = {key: value for key, value in table.items() if key in model.model_fields}
        for key, value in (common | table.get(role, {})).items():
            # A table changes key by key, so `weak.flip = false` keeps the crop.
            values[key] = values.get(key, {}) | value if isinstance(value, dict) else value
    return validate(model, values, where=f"{role} ")


def check_keys(table: dict[str, Any]) -> None:
    """Refuse unknown keys, and shared settings that are given to one model only."""
    known = dict.fromkeys(key for model in SETTINGS.values() for key in model.model_fields)
    for key, value in table.items():
        if key not in known and key not in ROLES:
            raise unknown_name("setting", key, [*ROLES, *known])
        if isinstance(value, dict) != (key in [*ROLES, *TABLES]):
            kind = "a single value" if isinstance(value, dict) else "a table of settings"
            raise InputError(f"`{key}` must be {kind}, not {value!r}.")
        if key in TABLES:
            view = TABLES[key] is View
            validate(TABLES[key], value, where=f"{key} view " if view else f"{key} ")
        for name in value if key in ROLES else []:
            if name in SHARED:
                raise InputError(
                    f"`{name}` cannot be set for {key} alone: the baseline, SSL and ideal models "
                    "must share it. Set it one level up."
                )
            if name not in SETTINGS[ROLES[key]].model_fields:
                raise unknown_name(f"{key} setting", name, SETTINGS[ROLES[key]].model_fields)
            check_keys({name: value[name]})
