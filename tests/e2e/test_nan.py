"""`explain --nan` finds the op that made a NaN."""


def trace(work, case, *flags, status=1):
    work.record("nans.py", case)
    return work.json("explain", "run.tfreplay", "--nan", *flags, status=status)


def test_the_op_that_made_it(work):
    cases = {
        "after_a_mask": "root",
        "masked_nan": "unguarded",
        "in_a_feed": "x",
        "zero_times_infinity": "entropy",
        "overflow": "exp",
        "overflow_beside_a_mask": "exp",
        "behind_a_changed_mask": "log",
        "one_sliced_away": "log",
        "checked": "root",
        "in_a_histogram": "root",
        "in_a_loop": "root",
    }
    work.record("nans.py", *cases)
    for (case, node), (run, calls) in zip(cases.items(), work.last_runs(), strict=True):
        report = work.json("explain", "run.tfreplay", "--nan", *calls, "-o", case, status=1)
        culprit, nan = report["culprit"], report["nan"]
        assert (culprit["call"], culprit["node"], culprit["confirmed"]) == (run, node, True), case
        assert culprit["feed"] == (case == "in_a_feed")
        assert culprit["iteration"] == (3 if case == "in_a_loop" else None)
        assert nan["made"] == ("infinity" if node == "exp" or "changed" in case else "NaN")
        assert nan["path"][0]["node"] == node
        origin = (nan["infinity_origin"] or {}).get("node")
        assert origin == ("log" if case == "zero_times_infinity" else None)
        assert report["small_recording"]["nodes"] <= 5
    assert work.json("explain", "checked", "--nan", status=1)["culprit"]["node"] == "root"


def test_a_mask_is_no_culprit(work):
    report = trace(work, "only_a_mask", status=0)
    assert report["culprit"] is None
    assert "put there itself" in report["notes"][0]


def test_a_finite_loss_with_a_poisoned_weight(work):
    report = trace(work, "poisoned_weight")
    assert report["nan"]["first_seen"] == "variable weight"
    assert report["nan"]["infinity_origin"]["op"] == "SqrtGrad"
    assert report["nan"]["path"][-1]["op"] == "AssignSubVariableOp"


def test_a_keras_step(work):
    culprit = trace(work, "keras_fit")["culprit"]
    assert culprit["node"].endswith("/root")
    assert (culprit["inputs"][0]["min"], culprit["inputs"][0]["max"]) == (-3, -1)
    text = work.tfreplay("explain", "run.tfreplay", "--nan", status=1).stdout
    assert f"the NaN is made by {culprit['node']} (Sqrt)" in text


def test_a_nan_that_this_setup_does_not_make_is_no_pass(work):
    no_onednn = {"TF_ENABLE_ONEDNN_OPTS": 0}
    work.record("real_differences.py", "conv_on_nan", "grappler=off", fresh=True, env=no_onednn)
    flags = ["--set", "grappler=on", "--set", "onednn=on"]
    report = work.json("explain", "run.tfreplay", "--nan", *flags, status=3)
    assert "had a NaN when it was recorded" in report["obstacle"]
