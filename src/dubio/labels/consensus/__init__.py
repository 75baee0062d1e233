"""Several annotators' votes, combined into the chance of each true class."""

from dubio.labels.consensus.combining import Consensus, find_consensus, votes_of, with_consensus
from dubio.labels.consensus.panel import TOO_FEW_VOTES

__all__ = ["TOO_FEW_VOTES", "Consensus", "find_consensus", "votes_of", "with_consensus"]
