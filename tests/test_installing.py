"""Each way to install Tidegate gives a command that runs an example, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
# The builds share the dependencies that they have compiled.
BUILD = {**os.environ, "CARGO_TARGET_DIR": str(ROOT / "target/installing")}
BUILD.pop("VIRTUAL_ENV", None)


def run(*command, **options):
    return subprocess.run([str(part) for part in command], check=True, env=BUILD, timeout=1200, **options)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git URL of the files that a commit of the work tree would have."""
    folder = tmp_path_factory.mktemp("repository")
    git = [
        "git",
        f"--git-dir={folder}",
        f"--work-tree={ROOT}",
        "-c",
        "user.name=-test",
        "-c",
        "user.email=test@test",
    ]
    run("git", "init", "--quiet", "--bare", folder)
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message=Everything", cwd=ROOT)
    return folder.as_uri()


def assert_runs_examples(command, desk):
    shutil.copytree(ROOT / "examples", desk / "examples")
    run(command, "run", "examples/flow-list.toml", "-o", "out", cwd=desk)
    assert json.loads((desk / "out/summary.json").read_text())["flows"] == 6
    assert "<svg" in (desk / "out/report.html").read_text()
    run(command, "reproduce", "ns3", "--quick", "-o", "claims", cwd=desk)
    assert "Five lone flows" in (desk / "claims/claims.csv").read_text()


def assert_installs_with_pip(requirement, desk):
    run(sys.executable, "-m", "venv", desk / "venv")
    run(desk / "venv/bin/pip", "install", "--quiet", "--disable-pip-version-check", requirement)
    assert_runs_examples(desk / "venv/bin/tidegate", desk)
    done = run(
        desk / "venv/bin/python", "examples/load_study.py", cwd=desk, stdout=subprocess.PIPE, text=True
    )
    assert "27 of 27 points done" in done.stdout
    assert list(desk.glob("venv/lib/*/site-packages/tidegate/py.typed"))


def test_a_wheel(repository, tmp_path):
    run("git", "clone", "--quiet", repository, tmp_path / "clone")
    run(
        sys.executable,
        "-m",
        "maturin",
        "build",
        "--quiet",
        "--release",
        "--out",
        tmp_path,
        cwd=tmp_path / "clone",
    )
    shutil.rmtree(tmp_path / "clone")
    (wheel,) = tmp_path.glob("*.whl")
    assert_installs_with_pip(wheel, tmp_path)


def test_pip_from_a_git_url(repository, tmp_path):
    assert_installs_with_pip(f"git+{repository}", tmp_path)


def test_cargo_from_a_git_url(repository, tmp_path):
    # Cargo takes its own checkouts to be unchanging, and would reuse our crates as an earlier run built them.
    run("cargo", "clean", "--quiet", "--release", "--workspace", cwd=ROOT)
    run(
        "cargo",
        "install",
        "--quiet",
        "--locked",
        "--git",
        repository,
        "--root",
        tmp_path,
        "tidegate",
        cwd=tmp_path,
    )
    assert_runs_examples(tmp_path / "bin/tidegate", tmp_path)
