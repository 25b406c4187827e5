import production
import pytest


@pytest.fixture
def decision(tmp_path):
    return production.decide(tmp_path)
