"""Several annotators' votes, combined into the chance of each true class."""

from dubio.labels.consensus.combining import Consensus, find_consensus, votes_of, with_consensus

__all__ = ["Consensus", "find_consensus", "votes_of", "with_consensus"]
