"""Iterator handles, tensor handles and resources, which differ on each run."""

from v1 import tf

first = tf.data.make_one_shot_iterator(tf.data.Dataset.range(5))
second = tf.data.make_initializable_iterator(tf.data.Dataset.range(100, 105))
handle = tf.placeholder(tf.string, [], name="handle")
element = tf.data.Iterator.from_string_handle(handle, tf.int64, tf.TensorShape([])).get_next()
kept = tf.get_session_handle(tf.constant([1.0, 2.0]) * 3)
variable = tf.Variable(7.0, use_resource=True)

with tf.Session() as session:
    session.run([second.initializer, variable.initializer])
    handles = session.run([first.string_handle(), second.string_handle()])
    print([int(session.run(element, {handle: handles[i % 2]})) for i in range(4)])
    stored = session.run(kept)
    holder, tensor = tf.get_session_tensor(stored.handle, tf.float32)
    print(session.run(tensor + 1, {holder: stored.handle}).tolist())
    doubled = tf.placeholder(tf.float32)
    print(session.run(doubled * 2, {doubled: stored}).tolist())
    session.run(variable.handle)
