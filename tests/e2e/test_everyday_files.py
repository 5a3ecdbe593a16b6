"""Files as people really have them give the same result as clean ones."""

import gzip
import os
import re
import zlib

import numpy as np
import pytest
from harness import PROGRAMS, ROOT, TFREPLAY, python


def without_times(report):
    return {key: value for key, value in report.items() if key != "time"}


@pytest.mark.parametrize("kind", ["tfreplay", "stock-log"])
def test_a_gzipped_source_in_a_folder_with_spaces_and_accents(work, log_softmax, kind):
    work.tfreplay("convert", log_softmax, "--to", kind, "-o", "plain")
    plain = (work / "plain").read_bytes()
    (work / "mes données").mkdir()
    # In two members, as `cat a.gz b.gz` makes.
    (work / "mes données/à jouer.gz").write_bytes(
        gzip.compress(plain[:9]) + gzip.compress(plain[9:])
    )
    assert work.json("inspect", "mes données/à jouer.gz") == work.json("inspect", "plain")
    assert work.json("replay", "mes données")["verdict"] == "identical"


def test_a_gzipped_log_that_breaks_off_between_two_records_is_unfinished(work, log_softmax):
    work.tfreplay("convert", log_softmax, "--to", "stock-log", "-o", "plain")
    packer = zlib.compressobj(wbits=31)
    packed = packer.compress((work / "plain").read_bytes()) + packer.flush(zlib.Z_SYNC_FLUSH)
    (work / "cut.gz").write_bytes(packed)
    work.replay("unverifiable", source="cut.gz")


def test_a_damaged_later_member_is_not_passed_over(work, log_softmax):
    work.tfreplay("convert", log_softmax, "--to", "stock-log", "-o", "plain")
    member = gzip.compress((work / "plain").read_bytes())
    for rest in (member[:1], b"\x1e" + member[1:]):
        (work / "two.gz").write_bytes(member + rest)
        assert not work.json("inspect", "two.gz")["complete"]


def test_a_decimal_comma_changes_nothing(work, log_softmax):
    work.execute(ROOT / "tools/install-packages", "locales")
    work.execute("localedef", "-i", "de_DE", "-f", "UTF-8", work / "de_DE.UTF-8")
    german = {"LOCPATH": work.folder, "LC_ALL": "de_DE.UTF-8"}
    assert work.execute("locale", "decimal_point", env=german).stdout == ",\n"
    command = ["replay", log_softmax, "--set", "grappler=off", "--rtol", "0.5"]
    assert without_times(work.json(*command, env=german, status=1)) == without_times(
        work.json(*command, status=1)
    )
    (work / "half.pbtxt").write_text(
        "node { name: 'y' op: 'Const' attr { key: 'dtype' value { type: DT_FLOAT } } "
        "attr { key: 'value' value { tensor { dtype: DT_FLOAT float_val: 0.5 } } } }"
    )
    assert re.search(
        r"\b0\.5\b", work.tfreplay("run", "half.pbtxt", "--fetch", "y", env=german).stdout
    )


def test_settings_with_a_byte_order_mark_and_crlf(work):
    (work / "tfreplay.toml").write_text("# é\nthreads = 3\n", "utf-8-sig", newline="\r\n")
    assert '"threads":3' in work.tfreplay("bridge-settings").stdout


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
def test_an_interleave_whose_order_follows_the_cores_is_no_alarm_and_no_pass(work):
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    work.tfreplay("record", "--", *one_core, python(), PROGRAMS / "interleaves.py")
    work.execute(*one_core, TFREPLAY, "replay", "run.tfreplay")
    report = work.replay("unverifiable")
    assert "number of cores" in report["first_failure"]["message"]
    assert report["substituted"]["iterator"] == 0
    assert work.json("compare", "run.tfreplay")["verdict"] == "identical"


def test_a_log_in_the_zlib_format(work, log_softmax):
    work.tfreplay("convert", log_softmax, "--to", "stock-log", "-o", "plain")
    (work / "packed").write_bytes(zlib.compress((work / "plain").read_bytes()))
    assert work.json("inspect", "packed") == work.json("inspect", "plain")


def test_a_model_in_another_format_is_named(work):
    work.run("other_formats.py")
    for name, words in (("m.keras", "model.export"), ("m.h5", "HDF5"), ("m.tflite", "LiteRT")):
        message = work.refused("run", name)
        assert words in message and "damaged" not in message


def test_an_unnamed_array_and_one_that_overflows(work):
    work.run("other_formats.py")
    np.savez(work / "x.npz", np.array([[1.0, 1e300]]))
    result = work.tfreplay("run", "saved", "--input", "x.npz")
    assert "1 value of x became infinite" in result.stderr and "[2, inf]" in result.stdout


def test_the_lines_of_tensorflows_error_are_printed_as_lines(work):
    work.run("other_formats.py")
    np.save(work / "x.npy", np.ones(2, "f"))
    for command in ("run", "bench"):
        result = work.tfreplay(command, "failing", "--input", "x=x.npy", status=1)
        told = result.stdout + result.stderr
        assert re.search(r"shape has 3\n +\[\[", told) and "\\x0" not in told


def test_force_keeps_a_recording_until_there_is_a_new_one(work, log_softmax):
    (work / "kept").write_bytes(log_softmax.read_bytes())
    result = work.tfreplay("record", "--force", "-o", "kept", "--", "false", status=1)
    assert "still the earlier recording" in result.stderr
    assert (work / "kept").read_bytes() == log_softmax.read_bytes()
