"""Each way of installing, and the docs' examples on the wheel, outside the checkout."""

import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, ROOT, Workspace, environment, made_once, python

pytestmark = pytest.mark.install

SITE_PACKAGES = Path(sysconfig.get_path("purelib"))
# The flags of build/, so that ccache has every object.
WERROR = "TFREPLAY_WERROR:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
BUILDING = {"SKBUILD_CMAKE_DEFINE": f"TFREPLAY_WERROR={'ON' if WERROR else 'OFF'}"}
BLOCK = re.compile(r"(?:`([\w.]+)`[^`]*?)?\n```(python|console)\n(.*?)```", re.DOTALL)
PAGES = [path for path in sorted(ROOT.glob("docs/**/*.md")) if "```console" in path.read_text()]


def install(work, what):
    """A new environment with that, which sees this one's TensorFlow and pytest."""
    work.execute(sys.executable, "-m", "venv", "--without-pip", "venv")
    (site,) = work.folder.glob("venv/lib/python3.*/site-packages")
    (site / "tensorflow_from_elsewhere.pth").write_text(f"{SITE_PACKAGES}\n")
    pip = [work / "venv/bin/python", "-m", "pip", "install", "--quiet", what]
    subprocess.run(pip, check=True, **work.options(BUILDING))
    return {"PATH": f"{work / 'venv/bin'}:/usr/bin:/bin", "TFREPLAY_TF": ""}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    def build(work):
        subprocess.run([ROOT / "tools/wheel", "dist"], check=True, **work.options())

    # Every build uses one folder of the checkout, so the run's processes must share one build.
    work = Workspace(tmp_path_factory.mktemp("wheel"))
    shutil.copytree(made_once("wheel", build) / "dist", work / "dist")
    (path,) = (work / "dist").iterdir()
    return path, install(work, path)


def round_trip(work, variables):
    program = ROOT / "examples/classifier.py"
    work.execute("tfreplay", "record", "--strict", "--", "python", program, env=variables)
    assert work.execute("tfreplay", "replay", "run.tfreplay", env=variables).stdout.startswith(
        "identical"
    )
    check = "import tfreplay; assert tfreplay.replay('run.tfreplay'); print(tfreplay.__file__)"
    assert "/venv/" in work.execute("python", "-c", check, env=variables).stdout


@pytest.mark.sample
def test_the_wheel_carries_its_libraries_and_no_tensorflow(work, wheel):
    path, variables = wheel
    assert re.fullmatch(r"tfreplay-[\d.]+-py3-none-manylinux_2_28_x86_64\.whl", path.name)
    with zipfile.ZipFile(path) as archive:
        (metadata,) = (name for name in archive.namelist() if name.endswith("/METADATA"))
        assert not re.search(rb"Requires-Dist: (tensorflow|tf)", archive.read(metadata))
        assert "tfreplay/py.typed" in archive.namelist()
    (program,) = path.parent.parent.glob("venv/lib/*/site-packages/tfreplay/native/bin/tfreplay")
    outside = re.findall(r"=> /(?:usr/)?lib\S*/(lib[\w+]+)", work.execute("ldd", program).stdout)
    assert {"libc"} <= set(outside) <= {"libc", "libm", "libpthread", "libdl", "librt"}
    round_trip(work, variables)


@pytest.mark.sample
def test_the_wheel_records_and_replays_on_glibc_2_28(work, wheel):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True, check=False).returncode:
        pytest.skip("this user may not make a mount namespace, in which to replace the C library")
    (program,) = wheel[0].parent.parent.glob(
        "venv/lib/*/site-packages/tfreplay/native/bin/tfreplay"
    )
    old = environment("packaging") / "x86_64-conda-linux-gnu/sysroot/lib64"
    # With no cache, that loader finds only its own libraries.
    swap = 'mount --bind /dev/null /etc/ld.so.cache && mount --bind "$0" /lib64 && exec "$@"'
    there = ["unshare", "-rm", "sh", "-c", swap, old, program]
    script = (
        "import os, tensorflow as tf; print(os.confstr('CS_GNU_LIBC_VERSION'))\n"
        "tf.io.write_file('x', 'text')\n"
        "tf.function(lambda: (tf.random.normal([2]), tf.io.read_file('x')))()"
    )
    recorded = work.execute(*there, "record", "--strict", "--", python("conda-2.19"), "-c", script)
    assert recorded.stdout == "glibc 2.28\n"
    (work / "x").unlink()
    replayed = work.execute(*there, "replay", "run.tfreplay", "--tf", environment("conda-2.19"))
    assert replayed.stdout.startswith("identical")


@pytest.mark.sample
def test_the_wheel_gives_pytest_its_fixture(work, wheel):
    test = "import tensorflow as tf\ndef test_sum(tfreplay_recording): tf.ones(2) + 1\n"
    (work / "test_sum.py").write_text(test)
    work.execute("python", "-m", "pytest", "--tfreplay-dir", "kept", env=wheel[1])
    assert work.execute("tfreplay", "replay", "kept", env=wheel[1]).stdout


@pytest.mark.parametrize("state", ["default", "ignored"])
def test_the_launcher_leaves_the_recorded_program_its_environment_and_signals(work, wheel, state):
    plain = [python(), PROGRAMS / "glibc_signals.py", state]
    plain += ["env", "-i", f"PATH={wheel[1]['PATH']}"]
    show = ["sh", "-c", "echo $LC_CTYPE; grep SigIgn /proc/self/status"]
    recorded = work.execute(*plain, "tfreplay", "record", "--", *show).stdout
    assert recorded == work.execute(*plain, *show).stdout


@pytest.mark.parametrize("kind", ["folder", "git"])
def test_pip_builds_from_source(work, kind):
    listing = work.execute("git", "-C", ROOT, "ls-files", "-zco", "--exclude-standard").stdout
    for name in filter(lambda name: (ROOT / name).is_file(), listing.split("\0")):
        (work / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, work / "source" / name)
    git = ["git", "-C", "source", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
        work.execute(*git, *words)
    source = work / "source"
    variables = install(work, source if kind == "folder" else f"git+{source.as_uri()}")
    shutil.rmtree(source)
    round_trip(work, variables)


@pytest.mark.sample
def test_the_cpp_library_links_beside_tensorflow(work):
    work.execute("cmake", "--install", BUILD, "--prefix", "staged")
    (work / "staged").rename(work / "prefix")
    paths = [f"-DCMAKE_PREFIX_PATH={work / 'prefix'}", f"-DTENSORFLOW={SITE_PACKAGES}/tensorflow"]
    work.execute("cmake", "-S", ROOT / "examples/cpp", "-B", "example", *paths)
    work.execute("cmake", "--build", "example")
    assert work.execute("example/beside_tensorflow").stdout == "9 9 identical\n"
    assert work.execute("prefix/bin/tfreplay", "replay", "run.tfreplay").stdout.startswith(
        "identical"
    )


def run_console(work, text, variables):
    """After each `$ command` come lines of its output, in order, where … stands for any text."""
    for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, *shown = step.splitlines()
        status = int(command.partition("# exits ")[2] or 0)
        output = work.execute(
            "sh", "-c", f"exec 2>&1; {command}", status=status, env=variables
        ).stdout
        lines = iter(output.splitlines())
        for line in shown:
            pattern = ".*".join(map(re.escape, line.split("…")))
            assert any(re.fullmatch(pattern, one) for one in lines), f"no {line!r} in\n{output}"


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[pytest.mark.sample] * (page.stem == "converted"))
        for page in PAGES
    ],
)
def test_the_examples_in_the_docs(work, wheel, page):
    text = page.read_text()
    if "python -m venv old" in text:
        (work / "old").symlink_to(environment("gpflow"))  # It has that TensorFlow already.
    for name, language, content in BLOCK.findall(text):
        if language == "python":
            (work / name).write_text(content)
        else:
            run_console(work, content, wheel[1])
