"""What torch-migrate 0.1.0 (commit 59daed8) promised. Every expected value here was taken from that release.

A later version may add to any of it, and may take nothing away. So these tests use only what a user can.
"""

import pytest


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
