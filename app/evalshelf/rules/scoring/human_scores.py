"""Checks a person's score against its config."""

from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.review import NewScore
from evalshelf.contracts.scores import DataType, ScoreConfig


def checked(new: NewScore, config: ScoreConfig | None) -> tuple[DataType, str | None]:
    """The score's data type, and its category's label."""
    kind = new.data_type or (config.data_type if config else "NUMERIC")
    if config and kind != config.data_type:
        raise Invalid.at("data_type", f"must be {config.data_type}, as in the score config {config.name!r}")
    if kind == "BOOLEAN" and new.value not in (0, 1):
        raise Invalid.at("value", "must be 0 or 1")
    if config is None:
        return kind, None
    if config.categories:
        labels = {category.value: category.label for category in config.categories}
        if new.value not in labels:
            listed = ", ".join(f"{value:g} ({label})" for value, label in labels.items())
            raise Invalid.at("value", f"must be one of {listed}")
        return kind, labels[new.value]
    if config.min_value is not None and new.value < config.min_value:
        raise Invalid.at("value", f"must be at least {config.min_value:g}")
    if config.max_value is not None and new.value > config.max_value:
        raise Invalid.at("value", f"must be at most {config.max_value:g}")
    return kind, None
