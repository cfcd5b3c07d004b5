"""The package works when it is installed outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
USE = """
import skrnn, skrnn.datasets._download as download
model = skrnn.RNNSentimentClassifier(random_state=0).fit(["fine", "dull"] * 2, [1, 0] * 2)
assert model.predict(["a fine film", "a dull film"]).tolist() == [1, 0]
assert download.registry()
print(skrnn.__file__)
"""
# The dependencies, and hatchling, are the running environment's, so no index is needed.
OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture
def source(tmp_path):
    pytest.importorskip("hatchling")
    copy = tmp_path / "source"
    shutil.copytree(ROOT / "skrnn", copy / "skrnn", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def assert_installs_and_works(requirement, folder):
    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--target", folder / "site", requirement)
    environment = {**os.environ, "PYTHONPATH": str(folder / "site")}
    imported = run(sys.executable, "-c", USE, cwd=folder, env=environment).strip()
    assert Path(imported).is_relative_to(folder / "site")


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
