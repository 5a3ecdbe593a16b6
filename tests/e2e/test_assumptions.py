"""Corners in which TensorFlow does something else than one would assume. It gives each answer."""

import numpy as np
import pytest

FLOAT = "attr { key: 'dtype' value { type: DT_FLOAT } }"

RUN_IN_TENSORFLOW = """
import numpy as np, tensorflow.compat.v1 as tf
from google.protobuf import text_format
with tf.Graph().as_default():
    tf.import_graph_def(text_format.Parse(open("model.pbtxt").read(), tf.GraphDef()), name="")
    np.save("expected.npy", tf.Session().run("y:0", {"x:0": np.load("x.npy")}))
"""

GRAPHS = {
    "an old placeholder's empty shape is unknown": f"""
        node {{ name: 'x' op: 'Placeholder' {FLOAT}
               attr {{ key: 'shape' value {{ shape {{}} }} }} }}
        node {{ name: 'y' op: 'Neg' input: 'x' attr {{ key: 'T' value {{ type: DT_FLOAT }} }} }}
        versions {{ producer: 21 }}""",
    "a text graph may name reference types": f"""
        node {{ name: 'x' op: 'Placeholder' {FLOAT} }}
        node {{ name: 'y' op: 'Neg' input: 'x' attr {{ key: 'T' value {{ type: DT_FLOAT }} }}
               attr {{ key: '_source' value {{ type: DT_COMPLEX128_REF }} }} }}""",
}


@pytest.mark.parametrize("case", GRAPHS)
def test_a_model_runs_as_in_tensorflow(work, case):
    (work / "model.pbtxt").write_text(GRAPHS[case])
    np.save(work / "x.npy", np.float32([[1, 2, 3]]))
    work.run("-c", RUN_IN_TENSORFLOW)
    work.tfreplay("run", "model.pbtxt", "--input", "x=x.npy", "--fetch", "y", "--outdir", "out")
    np.testing.assert_array_equal(np.load(work / "out/y.npy"), np.load(work / "expected.npy"))


def test_a_stock_log_hides_a_failed_extend_and_that_is_no_alarm(work):
    work.stock_log("failed_extension.py")
    assert (
        "failed Extend" in work.replay("unverifiable", source="stock.log")["findings"][0]["message"]
    )
    work.record("failed_extension.py")
    work.replay("identical")
