"""What a report calls samples, files and people. It is made to be passed on."""

import re
from collections import Counter
from collections.abc import Iterable

import pandas as pd

from dubio.base.errors import listing

KEY = "report_key.csv"

# What starts at a root or ends in a file's suffix. A case number such as 2021/0042 does neither.
_PATH = re.compile(r"^(\w:|[.~]*)[\\/]|\.[A-Za-z][^\\/]*$")


class Names:
    """A file's name without its folders; or, with `pseudonyms`, a number for each name in order of appearance.

    Examples
    --------
    >>> plain, hidden = Names(), Names(pseudonyms=True)
    >>> plain.show("sample", "/home/ann/scan.png"), plain.show("sample", "bob/scan.png")
    ('scan.png', 'scan.png (2)')
    >>> hidden.show("patient", "Ann"), hidden.show("patient", "Bob"), hidden.show("patient", "Ann")
    ('patient 1', 'patient 2', 'patient 1')
    """

    def __init__(self, *, pseudonyms: bool = False) -> None:
        self.pseudonyms = pseudonyms
        self._shown: dict[tuple[str, str], str] = {}
        self._counts: Counter[tuple[str, str]] = Counter()

    def show(self, kind: str, name: str) -> str:
        """What to print for a name. `kind` is what it names, such as "patient". An empty name stays empty."""
        if name and (kind, name) not in self._shown:
            short = "" if self.pseudonyms else _after_folders(name) if _PATH.search(name) else name
            self._counts[kind, short] += 1
            number = self._counts[kind, short]
            self._shown[kind, name] = (
                f"{kind} {number}" if not short else f"{short} ({number})" if number > 1 else short
            )
        return self._shown.get((kind, name), "")

    def listing(self, kind: str, names: Iterable[str], most: int = 3) -> str:
        """The first few of some names, as they stand in a sentence."""
        return listing((self.show(kind, name) if at <= most else name for at, name in enumerate(names)), most)

    def reason(self, message: str) -> str:
        """What to print for an error's message, which may name any file: the part after its last folder."""
        return "the reason is left out, as it may name a file." if self.pseudonyms else _after_folders(message)

    def key(self) -> pd.DataFrame | None:
        """The names behind those that were shown, unless they speak for themselves."""
        if not self.pseudonyms and max(self._counts.values(), default=1) == 1:
            return None
        return pd.DataFrame([(shown, *name) for name, shown in self._shown.items()], columns=["shown", "kind", "name"])


def _after_folders(text: str) -> str:
    return re.split(r"[\\/]", text)[-1]
