import getpass
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch

from dubio.training import cards


@pytest.fixture
def two_cards(monkeypatch, tmp_path):
    """Stands in for CUDA, and records which cards are in use whenever one is taken."""
    busy, seen = [], []

    @contextmanager
    def device(card):
        busy.append(card)
        seen.append(sorted(busy))
        yield
        busy.remove(card)

    monkeypatch.setattr(cards.tempfile, "gettempdir", lambda: str(tmp_path))
    monkeypatch.setattr(cards, "find_device", lambda name: torch.device(name))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda card: SimpleNamespace(uuid=f"card{card}"))
    monkeypatch.setattr(torch.cuda, "device", device)
    return seen


def work(device):
    with cards.own_card(device):
        time.sleep(0.05)


def test_no_two_tasks_share_a_card(two_cards):
    with ThreadPoolExecutor(5) as threads:
        list(threads.map(work, ["cuda"] * 5))
    assert len(two_cards) == 5
    assert all(len(set(busy)) == len(busy) for busy in two_cards)


def test_a_busy_card_is_passed_over_and_a_cpu_needs_none(two_cards):
    with cards.own_card("cuda:0"), cards.own_card("cpu"), cards.own_card("cuda"):
        assert two_cards == [[0], [0, 1]]


def test_a_user_needs_no_name(two_cards, monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: {}["uid not found"])
    work("cuda")
    assert two_cards == [[0]]
