"""Programs on libraries that others wrote."""

import pytest
from harness import NEWEST, PROGRAMS, ROOT, matrix


@pytest.mark.parametrize("tf", matrix(NEWEST, "conda-2.19"))
def test_a_keras_application(work, tf):
    report = work.round_trip(PROGRAMS / "keras_application.py", tf=tf)
    assert report["variables"]["compared"] > 200


@pytest.mark.matrix
def test_gpflow(work):
    report = work.round_trip(PROGRAMS / "sparse_gp.py", tf="gpflow")
    assert report["variables"]["compared"] > 0
    assert report["substituted"]["random"] > 0


@pytest.mark.matrix
def test_a_java_client(work):
    work.execute(ROOT / "tools/install-packages", "java")
    project = PROGRAMS / "java"
    listing = work / "classpath"
    work.execute(
        "mvn", "-q", "-f", project, "dependency:build-classpath", f"-Dmdep.outputFile={listing}"
    )
    work.run("behaviours/saved_model.py")
    java = [
        "java",
        f"-Dorg.bytedeco.javacpp.cachedir={work / 'native'}",
        "-cp",
        listing.read_text(),
    ]
    work.tfreplay("record", "--strict", "--", *java, project / "Client.java", "model")
    (work / "model").rename(work / "elsewhere")

    assert {"Run", "Execute"} <= {call["kind"] for call in work.calls()}
    (library,) = (work / "native").rglob("libtensorflow_cc.so.2")
    report = work.json("replay", "run.tfreplay", "--tf", library)
    assert (report["verdict"], report["tensorflow"]) == ("identical", "2.18.0")
    # Three updates in the graph and one eager variable. The SavedModel only loads its weights.
    assert (report["tensors"]["compared"], report["variables"]["compared"]) == (6, 4)
    (checkup,) = work.json("doctor", "--tf", library)["tensorflows"]
    assert checkup["can_record_eager"]
    assert checkup["can_substitute"]
    work.execute("rm", "-r", "native")  # It is 700 MB.
