import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from voices import RATE, synthetic

import tchmm

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    place = os.environ.get("TCHMM_DATA", "")
    if not place or not Path(place, "arabic14").is_dir():
        pytest.skip("needs the public recordings; set TCHMM_DATA to their folder")
    return Path(place)


@pytest.fixture(scope="session")
def recognizer():
    """The default recognizer, trained on four synthetic words."""
    return tchmm.train(*synthetic("train"), RATE)


@pytest.fixture(scope="session")
def model_file(recognizer, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "words.tchmm"
    recognizer.save(path)
    return path
