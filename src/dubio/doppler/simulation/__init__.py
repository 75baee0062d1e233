"""Simulated transcranial Doppler, built from the physics. No patient's data went into it."""
