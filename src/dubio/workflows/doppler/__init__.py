"""The `dubio doppler` commands."""
