"""The checks and the generated docs do their jobs."""

import re

import pytest
from harness import BUILD, LIBRARIES, OLD_PYTHONS, ROOT, environment, matrix, python


@pytest.mark.parametrize(
    ("path", "include"),
    [
        ("src/base/a.cc", '"graph/graph.h"'),
        ("src/record/a.cc", '"replay/judge.h"'),
        ("src/cli/a.cc", '"hook/host.h"'),
        ("src/hook/a.cc", "<fmt/core.h>"),
        ("src/graph/a.cc", '"tfreplay/session.h"'),
        ("include/tfreplay/a.h", '"base/file.h"'),
    ],
)
def test_the_layer_check_catches_a_wrong_include(work, path, include):
    (work / path).parent.mkdir(parents=True)
    (work / path).write_text(f"#include {include}\n")
    assert include in work.execute(python(), ROOT / "tools/check_layers.py", ".", status=1).stdout


@pytest.mark.parametrize("text", ["ipc::Start start;", '#include "ipc/wire.h"', '"runtime/a.h"'])
def test_the_layer_check_keeps_ipc_behind_the_runtime(work, text):
    check = (python(), ROOT / "tools/check_layers.py", ".")
    for folder in ("runtime", "record", "replay"):
        (work / "src" / folder).mkdir(parents=True)
    (work / "src/runtime/a.h").write_text("ipc::Ready ready;")
    (work / "src/record/a.cc").write_text(text)
    work.execute(*check)
    (work / "src/replay/a.cc").write_text(text)
    assert "replay/a.cc: may not use" in work.execute(*check, status=1).stdout


def test_the_docs_list_every_finding_code():
    source = (ROOT / "src/replay/finding_code.cc").read_text()
    listed = re.findall(
        r"^\| `([a-z-]+)` \|", (ROOT / "docs/findings.md").read_text(), re.MULTILINE
    )
    assert listed == re.findall(r'return \{"([a-z-]+)"', source)
    assert len(set(listed)) == len(listed) > 0


def test_the_command_reference_is_current(work):
    generated = work.execute(python(), ROOT / "tools/command_reference.py").stdout
    assert generated == (ROOT / "docs/commands.md").read_text(), (
        "run tools/command_reference.py > docs/commands.md"
    )


@pytest.mark.parametrize("tf", matrix(*OLD_PYTHONS, *LIBRARIES))
def test_the_public_api_on_old_versions(work, tf):
    tests = BUILD / "bin/tfreplay_tests"
    assert (
        "PASSED"
        in work.execute(
            tests,
            "--gtest_filter=SessionTest.*:ClusterTest.*:TracerSessionTest.*",
            env={"TFREPLAY_TF": environment(tf)},
        ).stdout
    )


def test_each_link_in_the_docs_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page}: {path}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in anchors, f"{page}: {path}#{anchor}"
