"""The workers of a cluster, the tf.data service, and files and devices that are not local.

TensorFlow's servers listen on every interface, so each program that starts one gets a network of
its own. The replays run outside it.
"""

import json

import pytest
from harness import PROGRAMS, RECORDING, TFREPLAY, made_once, python


def recorded_apart(case):
    def record(work):
        inside = work.private_network()
        started = [
            work.start(
                *inside[1:],
                *(TFREPLAY, "record", "--strict", "-o", f"{index}.tfreplay", "--"),
                *(python(), PROGRAMS / "workers.py", index, case),
                program=inside[0],
            )
            for index in range(2)
        ]
        for worker in started:
            _, log = worker.communicate(timeout=200)
            assert worker.returncode == 0, log

    folder = made_once(("workers", case), record)
    return [folder / f"{index}.tfreplay" for index in range(2)]


def record_together(work, case, **env):
    script = '"$@" 0 $0 & "$@" 1 $0 && wait $!'
    command = ["sh", "-c", script, case, python(), PROGRAMS / "workers.py"]
    work.execute(*work.private_network(), TFREPLAY, "record", "--strict", "--", *command, env=env)


def test_each_worker_of_a_fit_replays_alone_and_together_they_check_the_collectives(work):
    workers = recorded_apart("fit")
    taken = 0
    for worker in workers:
        report = work.replay("identical", source=worker)
        assert report["variables"]["compared"] > 0 and report["rerun_collectives"] == 0
        taken += report["substituted"]["collective"]
    together = work.json("replay", *workers)
    assert together["verdict"] == "identical" and together["rerun_collectives"] * 2 == taken > 0
    work.tfreplay("compare", workers[1], "--base-set", "threads=1")


def test_a_nan_is_traced_to_its_worker_and_op(work):
    clean, spoiled = recorded_apart("nan")
    culprit = work.json("explain", spoiled, "--nan", status=1)["culprit"]
    assert culprit["op"] == "Sqrt" and "root" in culprit["node"]
    found = work.json("explain", clean, "--nan", status=1)
    assert found["culprit"]["op"].startswith("CollectiveReduce")
    assert "another worker" in found["notes"][-1] and found["step"] == 2

    record_together(work, "nan")
    assert work.json("explain", RECORDING, "--nan", status=1)["culprit"]["op"] == "Sqrt"


def test_what_was_sent_and_what_was_delivered_are_both_checked(work):
    record_together(work, "exchanges")
    report = work.replay("identical")
    assert report["rerun_collectives"] * 2 == report["substituted"]["collective"] >= 14

    wrong_kernel = work.op_library("wrong_collective.c", "wrong.so")
    report = work.replay("diverged", "--load-library", wrong_kernel)
    assert "a collective, run again" in report["first_failure"]["message"]

    flags = ["--base-set", "precision=float64", "--rtol", 0, "--atol", 0]
    failure = work.json("compare", RECORDING, *flags, status=1)["first_failure"]
    assert "CollectiveReduce" in failure["differences"][0]["tensor"]


def test_workers_that_received_different_results_diverge(work):
    sound, other_run = recorded_apart("exchanges"), recorded_apart("fit")
    together = work.json("replay", *sound, *other_run)
    assert together["rerun_collectives"] * 2 == together["substituted"]["collective"]
    mixed = work.json("replay", sound[0], other_run[1])
    assert mixed["rerun_collectives"] == 0 and "not all the workers" in json.dumps(mixed)

    wrong_kernel = work.op_library("wrong_collective.c", "wrong.so")
    record_together(work, "exchanges", WRONG_KERNEL=wrong_kernel)
    assert "a collective, run again" in work.replay("diverged")["first_failure"]["message"]


def test_collectives_within_one_process_still_run(work):
    script = """if True:
        import tensorflow as tf
        config = tf.compat.v1.ConfigProto(device_count={"CPU": 2})
        with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
            parts = []
            for number in range(2):
                with tf.device(f"CPU:{number}"):
                    parts.append(tf.raw_ops.CollectiveReduceV2(
                        input=tf.ones(2) + number, group_size=2, group_key=1, instance_key=1,
                        ordering_token=[], merge_op="Add", final_op="Id"))
            print(session.run(parts))"""
    work.record("-c", script)
    assert "collective" not in work.replay("identical")["substituted"]


def test_the_data_services_elements_stand_in(work):
    script = """if True:
        import tensorflow as tf
        service = tf.data.experimental.service
        dispatcher = service.DispatchServer()
        worker = service.WorkerServer(service.WorkerConfig(dispatcher.target.split("://")[1]))
        rows = tf.data.Dataset.range(4).map(lambda i: tf.fill([2], tf.sqrt(float(i)))).repeat()
        served = rows.apply(service.distribute("parallel_epochs", dispatcher.target))
        print(served.cardinality())
        total = tf.function(tf.reduce_sum)
        for batch in served.batch(2).take(3):
            print(total(batch).numpy())"""
    (work / "served.py").write_text(script)
    work.execute(*work.private_network(), TFREPLAY, "record", "--", python(), "served.py")
    report = work.replay("identical", "--timeout", 20)
    assert report["substituted"]["iterator"] >= 3 and report["substituted"]["service"] == 1


def test_an_op_that_needs_the_network_is_named_at_once(work):
    script = """if True:
        import tensorflow as tf
        from tensorflow.python.distribute.experimental.rpc import rpc_ops
        server = rpc_ops.GrpcServer("localhost:23453")
        server.register("twice", tf.function(lambda x: 2 * x).get_concrete_function(tf.constant(1)))
        server.start()
        client = rpc_ops.GrpcClient("localhost:23453", list_registered_methods=True)
        print(client.twice(tf.constant(4)).get_value())"""
    (work / "rpc.py").write_text(script)
    work.execute(*work.private_network(), TFREPLAY, "record", "--", python(), "rpc.py")
    failure = work.replay("unverifiable", "--timeout", 20)["first_failure"]
    assert failure["code"] == "needs-network" and "RpcServer" in failure["message"]


@pytest.mark.parametrize(("writer", "verdict"), [("python", "unverifiable"), ("op", "identical")])
def test_a_file_in_ram(work, writer, verdict):
    script = """if True:
        import sys, tensorflow as tf
        if sys.argv[1] == "op":
            tf.io.write_file("ram://notes/a.txt", "hello")
        else:
            with tf.io.gfile.GFile("ram://notes/a.txt", "w") as file:
                file.write("hello")
        print(tf.io.read_file("ram://notes/a.txt"))"""
    work.record("-c", script, writer)
    failure = work.replay(verdict)["first_failure"]
    assert failure is None or "ram://notes/a.txt" in failure["message"]


def test_dtensor_is_not_harmed_and_is_named_as_unchecked(work):
    script = """if True:
        import tensorflow as tf
        from tensorflow.experimental import dtensor
        (cpu,) = tf.config.list_physical_devices("CPU")
        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(cpu, halves)
        layout = dtensor.Layout(["x"], dtensor.create_mesh([("x", 2)]))
        x = dtensor.call_with_layout(tf.ones, layout, shape=[4])
        weights = dtensor.DVariable(x * 3)
        weights.assign_add(tf.function(tf.square)(x))
        print(tf.reduce_sum(weights).numpy())"""
    assert work.record("-c", script).stdout == "16.0\n"
    assert "DTensor" in work.replay("unverifiable")["first_failure"]["message"]
