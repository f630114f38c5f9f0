import runpy
from pathlib import Path

import pytest

pytest.importorskip("Cython")
instruction_sets = runpy.run_path(str(Path(__file__).parents[1] / "setup.py"))["instruction_sets"]
PLAIN, FOR_ONE_OF_TWO = ["-mavx2", "-mfma"], ["-Xarch_x86_64", "-mavx2", "-Xarch_x86_64", "-mfma"]


@pytest.mark.parametrize(
    ("platform", "archflags", "avx2"),
    [
        ("linux-x86_64", "", PLAIN),
        ("linux-aarch64", "", None),
        ("win-amd64", "", None),
        ("macosx-10.9-x86_64", "", PLAIN),
        ("macosx-10.9-x86_64", "-arch arm64", None),
        ("macosx-10.9-universal2", "", FOR_ONE_OF_TWO),
        ("macosx-10.9-universal2", "-arch x86_64", PLAIN),
        ("macosx-10.9-universal2", "-arch arm64", None),
        ("macosx-11.0-arm64", "-arch arm64 -arch x86_64", FOR_ONE_OF_TWO),
    ],
)
def test_wide_builds_are_made_wherever_x86_is_a_target(platform, archflags, avx2):
    builds = instruction_sets(platform, archflags)
    assert (builds["baseline"], builds.get("avx2"), "avx512" in builds) == ([], avx2, avx2 is not None)
