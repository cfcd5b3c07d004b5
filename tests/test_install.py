"""The package works when it is installed outside the checkout."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.processes import run_elsewhere

ROOT = Path(__file__).parents[1]
USE = """
import os, sys
os.chdir({folder!r})
sys.path.insert(0, site := os.path.abspath("site"))
for name in [name for name in sys.modules if name.split(".")[0] == "skrnn"]:
    del sys.modules[name]
import skrnn, skrnn.datasets._download as download
model = skrnn.RNNSentimentClassifier(random_state=0).fit(["fine", "dull"] * 2, [1, 0] * 2)
assert model.predict(["a fine film", "a dull film"]).tolist() == [1, 0]
assert download.registry()
assert skrnn.__file__.startswith(site) and download.__file__.startswith(site)
"""
# The dependencies, and hatchling, are the running environment's, so no index is needed.
OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, **options):
    subprocess.run(command, check=True, **options)


@pytest.fixture
def source(tmp_path):
    pytest.importorskip("hatchling")
    copy = tmp_path / "source"
    shutil.copytree(ROOT / "skrnn", copy / "skrnn", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def assert_installs_and_works(requirement, folder):
    target = "--no-compile", "--target", folder / "site"
    run(sys.executable, "-m", "pip", "install", *OFFLINE, *target, requirement)
    run_elsewhere(USE.format(folder=str(folder)))


def test_from_a_wheel(source, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", tmp_path, source)
    (wheel,) = tmp_path.glob("skrnn-*-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as contents:
        assert "skrnn/py.typed" in contents.namelist()
    assert_installs_and_works(wheel, tmp_path)


def test_from_a_git_url(source, tmp_path):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    anonymous = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in (["init", "--quiet"], ["add", "."], [*anonymous, "commit", "-qm", "Test"]):
        run("git", *command, cwd=source)
    assert_installs_and_works(f"git+{source.as_uri()}", tmp_path)
