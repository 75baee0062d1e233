import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import torch

from dubio import Output
from dubio.training.checkpoint import parse_tensors
from dubio.training.ranks import Ranks
from tests.planted import write_tones
from tests.training.two_ranks import elr_state


def test_two_ranks_train_one_model(tmp_path):
    write_tones(tmp_path)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "-m", "tests.training.two_ranks", tmp_path]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    subprocess.run(torchrun, check=True, cwd=Path(__file__).parents[2], env=environment, timeout=300)

    alone = elr_state(Ranks())
    for rank in range(2):
        shared = parse_tensors((tmp_path / f"rank{rank}.safetensors").read_bytes())["elr"]
        torch.testing.assert_close(shared, dict(alone), atol=1e-4, rtol=1e-4)
    metrics = Output(tmp_path / "run").metrics
    assert (metrics["samples"], metrics["cross_validated"]["samples"], metrics["accuracy"]) == (8, 32, 1)
    assert len(pd.read_csv(tmp_path / "run/audit.csv")) == 40
