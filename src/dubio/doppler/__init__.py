"""Transcranial Doppler: from a recording to its emboli."""
