import os
import subprocess
import sys

from typer.testing import CliRunner

import dubio
from dubio.cli import app


def test_the_version_is_printed():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"dubio {dubio.__version__}\n")


def test_output_in_a_windows_code_page_escapes_what_that_lacks(tmp_path):
    command = [sys.executable, "-m", "dubio", "doppler", "simulate", "--recordings", "0", "--events", "1", "-o", "Łódź"]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert result.returncode == 0
    assert r"\u0141ód\u017a" in result.stdout.decode("cp1252")
