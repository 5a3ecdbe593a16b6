"""Every command on the GPU of simulated_gpu.c, whose memory the host cannot read."""

import json
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from harness import (
    NEWEST,
    PROGRAMS,
    QUICK_LINKER,
    RECORDING,
    made_once,
    package_of,
    python,
    recorded_once,
)

WRONG_TANH = {"SIMULATED_GPU_WRONG": "Tanh"}


def plugin():
    def build(work):
        package = package_of(NEWEST)
        flags = ["-O1", "-shared", "-fPIC", *QUICK_LINKER, "-isystem", package / "include"]
        libraries = [package / "libtensorflow_framework.so.2", "-lm"]
        work.execute("cc", *flags, PROGRAMS / "simulated_gpu.c", *libraries, "-o", "gpu.so")

    return made_once("simulated GPU", build) / "gpu.so"


def recorded(*case):
    return recorded_once("on_simulated_gpu.py", plugin(), *case) / RECORDING


def on_gpu(*case):
    return [recorded(*case), "--load-library", plugin()]


@pytest.mark.parametrize(
    "case", ["python_callback", "prefetch", "copied", "prefetch_to_cpu", "mirrored", "training"]
)
def test_a_sound_program_passes_on_the_gpu_and_on_the_cpu(work, case):
    source, *flags = on_gpu(case)
    report = work.replay("identical", *flags, source=source)
    assert report["gpu_change"] is None and report["tensors"]["compared"] >= 2
    report = work.json("replay", source, *flags, "--set", "gpus=0")
    assert report["gpu_change"] == {"recorded": 1, "replayed": 0}


def test_what_a_gpu_hands_to_python_is_compared(work):
    report = work.json("replay", *on_gpu("python_callback"), status=1, env=WRONG_TANH)
    assert "input 0 of" in report["first_failure"]["differences"][0]["tensor"]


@pytest.mark.parametrize("case", ["session", "function", "eager", "training"])
def test_a_wrong_kernel_is_named(work, case):
    words = ["explain", *on_gpu(case), "--base-set", "gpus=0", "--set", "tf32=off"]
    found = work.json(*words, status=1, env=WRONG_TANH)
    assert (found["culprit"]["op"], found["cause"]) == ("Tanh", "gpus=0")
    assert found["culprit"]["confirmed"] and found["taps_changed_nothing"]
    work.tfreplay("compare", *words[1:])


@pytest.mark.parametrize("case", ["session", "function"])
def test_tf32_is_recorded_and_can_be_set(work, case):
    source, *flags = on_gpu("without_tf32", case)
    work.replay("identical", *flags, source=source)
    report = work.replay("diverged", *flags, "--set", "tf32=on", "--rtol", 1e-5, source=source)
    assert {"name": "tf32", "recorded": "off", "replayed": "on"} in report["setup_differences"]
    work.tfreplay("compare", source, *flags, "--base-set", "gpus=0", "--rtol", 1e-5)


def test_tf32_reaches_a_model_that_is_run(work):
    script = """if True:
        import numpy as np, tensorflow as tf
        square = tf.function(lambda x: x @ x).get_concrete_function(tf.TensorSpec([1, 1]))
        tf.saved_model.save(tf.Module(), "model", square)
        np.save("x.npy", np.float32([[1 + 2**-11]]))"""
    work.run("-c", script)
    words = ["run", "model", "--input", "x=x.npy", "--outdir"]
    installed = {"TF_PLUGGABLE_DEVICE_LIBRARY_PATH": plugin()}
    for switch, expected in (("on", 1), ("off", (1 + 2**-11) ** 2)):
        work.tfreplay(*words, switch, "--set", f"tf32={switch}", env=installed)
        assert np.load(next((work / switch).glob("*.npy"))) == np.float32(expected)


def test_tf32_is_found_as_the_cause(work):
    words = [*on_gpu("function"), "--base-set", "gpus=0", "--rtol", 1e-5]
    found = work.json("explain", *words, status=1)
    assert (found["culprit"]["op"], found["cause"]) == ("MatMul", "tf32=off")


def test_tf32_without_a_gpu_is_no_pass(work, session_calls):
    report = work.replay("unverifiable", "--set", "tf32=off", source=session_calls)
    assert report["first_failure"]["code"] == "idle-setting"


def test_a_nan_is_traced_on_the_gpu(work):
    assert work.json("explain", *on_gpu("nan"), "--nan", status=1)["culprit"]["op"] == "Log"


def test_watch_shows_tensors(work):
    x = np.random.default_rng(0).normal(size=(8, 4)).astype(np.float32)
    report = work.json("watch", *on_gpu("nan"), "--op", "Tanh")
    (tensor,) = report["nodes"]
    assert report["gpu_nodes"] == 0 and tensor["max"] == pytest.approx(np.tanh(x).max())


def test_bench_and_trace_run_on_the_gpu(work):
    report = work.json("bench", *on_gpu("training"), "--base-set", "gpus=0", "--rounds", 6)
    assert report["median_us"] > 0 and report["base"]["median_us"] > 0
    work.tfreplay("trace", *on_gpu("function"), "-o", "trace.json")
    assert "GPU:0" in (work / "trace.json").read_text()


def test_a_fall_back_to_the_cpu_is_in_the_headline(work):
    result = work.tfreplay("replay", recorded("python_callback"))
    assert "on the CPU alone (recorded on 1 GPU)" in result.stdout.splitlines()[0]
    assert str(plugin()) in result.stdout


def test_the_cpu_is_not_held_against_itself(work):
    report = work.json("compare", recorded("python_callback"), "--base-set", "gpus=0", status=3)
    assert report["first_failure"]["code"] == "idle-setting"
    work.tfreplay("explain", recorded("python_callback"), "--base-set", "gpus=0", status=3)


def test_a_gpu_that_cannot_be_used_is_an_error(work):
    words = ["replay", *on_gpu("python_callback")]
    broken = {"SIMULATED_GPU_COUNT": "0"}
    assert "--set gpus=0" in work.refused(*words, env=broken)
    work.tfreplay(*words, "--set", "gpus=0", env=broken)
    work.tfreplay(*words, env={**broken, "CUDA_VISIBLE_DEVICES": ""})


def test_memory_grows_as_needed_and_the_programs_limit_holds(work):
    log = work / "reserved"
    work.tfreplay(
        "compare", *on_gpu("function"), "--set", "threads=1", env={"SIMULATED_GPU_LOG": log}
    )
    assert 0 < sum(map(int, log.read_text().split())) < 64 << 20
    source, *flags = on_gpu("limited")
    assert "RESOURCE_EXHAUSTED" in json.dumps(work.calls(source))
    work.replay("identical", *flags, source=source)


def installation_with(work, *files):
    """The newest wheel, in an environment that has these files too."""
    work.execute(python(), "-m", "venv", "--without-pip", "env")
    packages = Path(sysconfig.get_path("purelib", vars={"base": work / "env"}))
    (packages / "tensorflow").symlink_to(package_of(NEWEST))
    for name in files:
        (packages / name).parent.mkdir(parents=True)
        (packages / name).write_bytes(plugin().read_bytes())
    return [packages / name for name in files]


def test_an_installations_own_plugins_and_libdevice_are_found(work):
    libdevice = "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc"
    _, needed = installation_with(work, "tensorflow-plugins/libgpu.so", libdevice)
    words = ["replay", recorded("python_callback"), "--tf", "env"]
    report = work.json(*words, env={"SIMULATED_GPU_NEEDS": needed})
    assert (report["verdict"], report["gpu_change"]) == ("identical", None)

    elsewhere = work / "toolkit/nvvm/libdevice/libdevice.10.bc"
    elsewhere.parent.mkdir(parents=True)
    elsewhere.touch()
    work.refused(*words, env={"SIMULATED_GPU_NEEDS": elsewhere})
    flags = f"--xla_gpu_cuda_data_dir={work / 'toolkit'}"
    work.tfreplay(*words, env={"SIMULATED_GPU_NEEDS": elsewhere, "XLA_FLAGS": flags})


def test_variables_that_steer_results_are_recorded(work):
    names = ["TF_FLAG_ENABLE_X", "TF_DATA_EXPERIMENT_OPT_OUT", "TF_CONV2D_USE_FP16_ACCUMULATE"]
    names += [
        "TF_MATMUL_AUTOTUNE_ENABLE",
        "TF_DEBUG_CUDNN_RNN_ALGO",
        "TF_EAGER_ENABLE_SMALL_TENSOR_CPU_PINNING",
    ]
    script = "import tensorflow as tf; print(tf.constant(1.0) + 1)"
    work.record("-c", script, fresh=True, env=dict.fromkeys([*names, "TF_VAR_secret"], "0"))
    (process,) = work.json("inspect", RECORDING)["process_list"]
    assert all(name in json.dumps(process) for name in names)
    assert "secret" not in json.dumps(process)
