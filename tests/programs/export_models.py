"""Saves one small model, y = words' ids * weight + x, in every format that `run` takes."""

from v1 import tf

with open("vocabulary.txt", "w") as file:
    file.write("zero\none\ntwo\n")
x = tf.placeholder(tf.float32, [None, 3], name="x")
words = tf.placeholder(tf.string, [None], name="words")
table = tf.lookup.StaticHashTable(
    tf.lookup.TextFileInitializer("vocabulary.txt", tf.string, -2, tf.int64, -1), -1
)
weight = tf.Variable(0.0, name="weight")
scaled = tf.multiply(x, weight, name="head/scaled")
ids = tf.identity(table.lookup(words), name="ids")
sizes = tf.strings.length(words, name="sizes")
with tf.Session() as session:
    session.run(weight.assign(10.0))
    tf.train.Saver().save(session, "checkpoint/model")
    frozen = tf.graph_util.convert_variables_to_constants(
        session, session.graph_def, ["head/scaled"]
    )
    tf.train.write_graph(frozen, ".", "frozen.pb", as_text=False)
    tf.train.write_graph(frozen, ".", "frozen.pbtxt", as_text=True)
    tf.train.write_graph(session.graph_def, ".", "unfrozen.pb", as_text=False)
    for folder, as_text in (("versions/7", False), ("text_model", True)):
        session.graph.clear_collection("saved_model_main_op")
        session.graph.clear_collection("saved_model_assets")
        builder = tf.saved_model.Builder(folder)
        signature = tf.saved_model.predict_signature_def(
            {"numbers": x, "words": words}, {"scaled": scaled, "ids": ids}
        )
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": signature},
            assets_collection=tf.get_collection(tf.GraphKeys.ASSET_FILEPATHS),
            main_op=tf.tables_initializer(),
        )
        builder.save(as_text=as_text)
