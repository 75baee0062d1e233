"""`dubio consensus`."""

from typing import TYPE_CHECKING

import dubio
from dubio.cli.options import FeaturesFile, TableArgument, grouped, table_columns
from dubio.cli.shared import OutputFolder, Overwrite, Pseudonyms, Seed, announce, running

if TYPE_CHECKING:
    from dubio.labels import Columns


@grouped(columns=table_columns)
def consensus(
    table: TableArgument,
    output: OutputFolder,
    *,
    features: FeaturesFile = None,
    seed: Seed = 0,
    columns: "Columns",
    pseudonyms: Pseudonyms = False,
    overwrite: Overwrite = False,
) -> None:
    """Combine several raters' votes into soft labels, and judge each rater."""
    with running():
        result = dubio.consensus(
            table, output, features=features, columns=columns, seed=seed, pseudonyms=pseudonyms, overwrite=overwrite
        )
    announce(result)
