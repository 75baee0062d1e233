"""What the names of outlines mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dubio.base.errors import InputError
from dubio.slides.outlines.shape import Shape
from dubio.tables.names import name_key, tidy_name

IGNORE, EXCLUDE, UNLABELLED = "ignore", "exclude", "unlabelled"
ACTIONS = (IGNORE, EXCLUDE, UNLABELLED)

# QuPath's own classes that hold no tissue class, and the ways in which CAMELYON marks holes.
_CUSTOMARY = {
    "region*": IGNORE,
    "ignore*": UNLABELLED,
    **dict.fromkeys(["exclusion", "exclusions", "exclude", "_2"], EXCLUDE),
}
_AUTOMATIC = re.compile(r"(annotation|layer|region|(annotation )?group)?[ _]\d+|none|null|unclassified|")
_SOUNDS_HEALTHY = re.compile(r"normal|healthy|benign|negative|stroma|background|non?[- _]?tumou?r")


@dataclass(frozen=True)
class Naming:
    """How outlines get their classes.

    Attributes
    ----------
    background
        The class of healthy tissue.
    classes
        Names that are known to be classes, such as the slides' labels.
    rename
        For an outline's name, its class or one of the `ACTIONS`: "ignore" treats it as never drawn, "exclude"
        cuts it out of the other outlines, and "unlabelled" keeps its tiles out of training.
    """

    background: str
    classes: Sequence[str] = ()
    rename: Mapping[str, str] = field(default_factory=dict)

    def meaning(self, shape: Shape, label: str, path: Path) -> str:
        """A shape's class or action, on a slide whose `label` may be empty."""
        key = name_key(shape.name.strip())
        renamed = {name_key(old.strip()): tidy_name(new.strip()) or IGNORE for old, new in self.rename.items()}
        known = {name_key(name): name for name in [*renamed.values(), *self.classes, self.background, *ACTIONS]}
        if shape.cuts:
            return EXCLUDE
        if key in renamed:
            return known[name_key(renamed[key])]
        if key in _CUSTOMARY:
            return _CUSTOMARY[key]
        if key in known and not (shape.yields and label):
            return known[key]
        unnamed = bool(_AUTOMATIC.fullmatch(key))
        if not label:
            if unnamed:
                raise InputError(f"{path} has outlines with no name. Give the slide a label, which they will take.")
            return tidy_name(shape.name.strip())
        on_healthy_slide = name_key(label) == name_key(self.background)
        if not (unnamed or shape.yields) and bool(_SOUNDS_HEALTHY.fullmatch(key)) != on_healthy_slide:
            raise InputError(
                f"{path} has outlines called {shape.name!r} on a slide labelled {label!r}. Say what they are, "
                f"with --rename '{shape.name}=CLASS' or --rename '{shape.name}=ignore'."
            )
        return known.get(name_key(label), label)
