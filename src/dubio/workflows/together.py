"""One output from several processes that torchrun started."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from dubio.results import Job, Output, Workspace, produce
from dubio.workflows.common import Folder

T = TypeVar("T")


def produce_together(
    output: Folder,
    job: Job,
    train: Callable[[Path | None], T],
    write: Callable[[Workspace, T], Sequence[str]],
    *,
    overwrite: bool,
    pseudonyms: bool,
) -> Output:
    """Like `produce`, but under torchrun every rank runs `train`, and rank 0 alone keeps checkpoints and writes."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or "MASTER_ADDR" not in os.environ:
        return produce(
            output, job, lambda work: write(work, train(work.scratch)), overwrite=overwrite, pseudonyms=pseudonyms
        )
    from dubio.training.ranks import joined

    with joined() as ranks:
        if ranks.rank:
            while ranks.told(b"") == b"train":
                train(None)
            return Output(Path(output))

        def lead(work: Workspace) -> Sequence[str]:
            ranks.told(b"train")
            return write(work, train(work.scratch))

        result = produce(output, job, lead, overwrite=overwrite, pseudonyms=pseudonyms)
        ranks.told(b"done")
        return result
