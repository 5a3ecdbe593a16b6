"""Changed predictions and loss curves, against what the program prints with and without a fault."""

import json

import numpy as np
import pytest
from harness import matrix
from scored_runs import fault_flags, scored_run, sound_flags


def ranks(printed):
    return np.argsort(-np.array(printed["scores"]), axis=1, kind="stable")


@pytest.mark.parametrize("style", ["fit", "session"])
def test_changed_predictions_and_both_losses_are_the_programs_own(work, style):
    (first, sound), (second, faulty) = scored_run(style), scored_run(style, faulty=True)
    was, now = ranks(sound), ranks(faulty)
    changed = np.flatnonzero(was[:, 0] != now[:, 0])
    other_five = sum(set(a[:5]) != set(b[:5]) for a, b in zip(was, now, strict=True))
    margins = [sound["scores"][i][was[i, 0]] - sound["scores"][i][now[i, 0]] for i in changed]
    assert 0 < len(changed) < 40
    assert 0 < other_five < 40

    for words in (["replay", first, *fault_flags()], ["diff", first, second]):
        report = work.json(*words, "--text", "text", "--force", status=1)
        (scores,) = report["scores"]
        assert (scores["rows"], scores["classes"]) == (40, 10)
        assert (scores["top_class_changed"], scores["top_five_changed"]) == (
            len(changed),
            other_five,
        )
        listed = [
            row["recorded_margin"] for row in scores["examples"] if row["change"] == "top-class"
        ]
        assert listed == pytest.approx(sorted(margins, reverse=True)[:10])
        assert report["loss"]["recorded"] == pytest.approx(sound["losses"])
        assert report["loss"]["replayed"] == pytest.approx(faulty["losses"])
        assert f"the top class changed in {len(changed)} of 40 rows" in (work / "text").read_text()


def test_they_inform_and_do_not_judge(work):
    source, _ = scored_run("session")
    report = work.json("compare", source, *fault_flags(), "--atol", 100)
    assert report["verdict"] == "close"
    assert report["scores"][0]["top_class_changed"] > 0
    assert report["loss"]["recorded"] != report["loss"]["replayed"]


@pytest.mark.parametrize(
    ("style", "rows"),
    [
        ("fit", 40),
        ("fit_in_pairs", 40),
        ("tape", 280),  # Python holds on to the probabilities of each training step too.
    ],
)
def test_a_sound_run_counts_each_prediction_once(work, style, rows):
    source, printed = scored_run(style)
    report = work.replay("identical", *sound_flags(), "--text", "text", source=source)
    assert [(one["rows"], one["inexact_rows"]) for one in report["scores"]] == [(rows, 0)]
    assert report["loss"]["replayed"] == report["loss"]["recorded"] == printed["losses"]
    assert "for the model" not in (work / "text").read_text()


@pytest.mark.parametrize("tf", matrix("wheel-2.13"))
def test_keras_2(work, tf):
    printed = json.loads(work.record("scored_model.py", "fit", tf=tf).stdout)
    report = work.replay("identical", tf=tf)
    assert report["loss"]["recorded"] == printed["losses"]
    assert [one["rows"] for one in report["scores"]] == [40]
