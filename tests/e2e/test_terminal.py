"""Colour, progress, help, completion, and the next command."""

import contextlib
import os
import pty
import re
import shlex
import shutil
import subprocess

import pytest
from harness import ROOT, TFREPLAY

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
COMMANDS = "record run inspect replay compare diff explain bench trace watch listen convert doctor"


def on_a_terminal(work, *arguments, env=None):
    ours, theirs = pty.openpty()
    options = work.options({"TERM": "xterm", "NO_COLOR": "", "FORCE_COLOR": "", **(env or {})})
    with subprocess.Popen([TFREPLAY, *arguments], stdout=theirs, stderr=theirs, **options):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    return shown.decode()


def test_colour_is_for_terminals_that_want_it(work, session_calls):
    assert "\x1b[1;32midentical" in on_a_terminal(work, "replay", session_calls)
    assert not COLOUR.search(on_a_terminal(work, "replay", session_calls, env={"NO_COLOR": "1"}))
    assert not COLOUR.search(on_a_terminal(work, "replay", session_calls, "--json"))
    piped = work.tfreplay("replay", session_calls)
    assert "\x1b" not in piped.stdout + piped.stderr
    forced = work.tfreplay("replay", session_calls, env={"FORCE_COLOR": "1"}).stdout
    assert COLOUR.search(forced)
    assert COLOUR.sub("", forced).splitlines()[0] == piped.stdout.splitlines()[0]


def test_colour_follows_the_verdict_and_not_what_a_message_says(work, log_softmax):
    coloured = {"FORCE_COLOR": "1"}
    text = work.tfreplay("replay", log_softmax, "--set", "grappler=off", status=1, env=coloured)
    assert text.stdout.count("\x1b[1;31mdiverged\x1b[0m: ") == 2
    assert "\x1b[1;36mnext\x1b[0m: " in text.stderr
    error = work.tfreplay("replay", "a\nidentical: b", status=2, env=coloured).stderr
    assert COLOUR.findall(error) == ["\x1b[1;31m", "\x1b[0m"]


def test_long_work_shows_progress_in_place_on_a_terminal_alone(work, session_calls):
    arguments = ["bench", session_calls, "--rounds", "3"]
    assert re.search(r"\r.*round \d", on_a_terminal(work, *arguments))
    assert "\r" not in work.tfreplay(*arguments, status=(0, 3), text=False).stderr.decode()


def test_tensorflow_is_quiet(work, session_calls):
    result = work.tfreplay("replay", session_calls, env={"TF_CPP_MIN_LOG_LEVEL": 0})
    assert re.fullmatch(r"(tfreplay: replaying .*\n)*tfreplay: next: .*\n", result.stderr)


def test_following_the_next_commands_leads_to_the_cure(work, log_softmax):
    shutil.copy(log_softmax, work / "it's mine.tfreplay")
    words = ["replay", "it's mine.tfreplay", "--set", "grappler.arithmetic_optimization=off"]
    taken = []
    for status in (1, 1, 0):
        taken.append(words[0])
        suggestion = work.tfreplay(*words, status=status).stderr.rpartition("next: ")[2]
        words = shlex.split(suggestion)[1:]
    assert [*taken, words[0]] == ["replay", "explain", "compare", "bench"]


@pytest.mark.parametrize("command", COMMANDS.split())
def test_help_has_an_example(work, command):
    assert (
        f"\n  tfreplay {command}" in work.tfreplay(command, "--help").stdout.partition("Example")[2]
    )


COMPLETIONS = [
    ("rep", "replay"),
    ("replay x --fail", "--fail-fast"),
    ("bench x --set oned", "onednn=off"),
    ("diff x y --accept uncomp", "uncompared-state"),
]


@pytest.mark.parametrize(("typed", "offered"), COMPLETIONS)
@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion(work, shell, typed, offered):
    work.execute(ROOT / "tools/install-packages", "shells")
    (work / "script").write_text(work.tfreplay("completion", shell).stdout)
    place = f"COMP_WORDS=(tfreplay {typed}); COMP_CWORD={len(typed.split())}"
    ask = f'{place}; _tfreplay; printf "%s\\n" "${{COMPREPLY[@]}}"'
    scripts = {
        "bash": f"source ./script; {ask}",
        # As bashcompinit calls it.
        "zsh": f"source ./script; emulate sh; {ask}",
        "fish": f"source script; complete -C 'tfreplay {typed}'",
    }
    env = {"HOME": work.folder, "PATH": f"{TFREPLAY.parent}:{os.environ['PATH']}"}
    lines = work.execute(shell, "-c", scripts[shell], env=env).stdout.splitlines()
    assert offered in [line.split("\t")[0] for line in lines]
