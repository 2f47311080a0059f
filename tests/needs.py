import os

import pytest


def need(found, reason):
    """Skip a test that lacks something; in CI, where nothing may be skipped, fail it."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return found
