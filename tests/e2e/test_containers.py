"""Sandboxed containers, and the worker's own sandbox."""

import shlex
import subprocess

import pytest
from harness import ROOT, TFREPLAY, python


def test_the_readmes_example_under_gvisor(work):
    work.execute(ROOT / "tools/install-packages", "gvisor")
    runsc = ["runsc", "--rootless", "--network=none", f"--root={work / 'state'}", "do"]
    if subprocess.run([*runsc, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("gVisor cannot start here")
    program = shlex.join(map(str, [python(), ROOT / "examples/classifier.py"]))
    script = f"""$0 record --strict -- {program} >&2 && $0 replay run.tfreplay &&
        ! $0 replay run.tfreplay --set grappler=off"""
    lines = work.execute(*runsc, "sh", "-c", script, TFREPLAY).stdout.splitlines()
    assert lines[0].startswith("identical: ")
    assert any(line.startswith("diverged: ") for line in lines)


def test_the_filter_refuses_the_system_calls_of_other_architectures(work):
    """Each asks for the process's id, which the kernel grants to anyone."""
    source = """#include <stdio.h>
        #include "op_api.h"
        void TF_OpDefinitionBuilderSetIsStateful(void*, _Bool);
        static void Ask(void* kernel, void* context) {
          long i386 = 20, x32 = 0x40000000 + 39;
          __asm__ volatile("syscall" : "+a"(x32) :: "rcx", "r11");
          __asm__ volatile("int $0x80" : "+a"(i386) :: "r8", "r9", "r10", "r11");
          fprintf(stderr, "answers %d %d\\n", (int)i386, (int)x32);
        }
        __attribute__((constructor)) static void Register(void) {
          void* op = TF_NewOpDefinitionBuilder("Ask");
          TF_OpDefinitionBuilderSetIsStateful(op, 1);
          TF_RegisterOpDefinition(op, TF_NewStatus());
          void* kernel = TF_NewKernelBuilder("Ask", "CPU", 0, Ask, 0);
          TF_RegisterKernelBuilder("Ask", kernel, TF_NewStatus());
        }"""
    (work / "ask.c").write_text(source.replace("op_api.h", str(ROOT / "tests/programs/op_api.h")))
    library = work.op_library(work / "ask.c", "ask.so")
    script = """if True:
        import sys, tensorflow as tf
        print(tf.constant(1) + 1)
        tf.load_op_library(sys.argv[1]).ask()"""
    recording = work.record("-c", script, library, status=(0, 139))
    if recording.returncode != 0:
        pytest.skip("this kernel takes no i386 system calls")
    assert "answers -13" not in recording.stderr
    replay = work.tfreplay("replay", "run.tfreplay", "--load-library", library, "--verbose")
    assert "answers -13 -13" in replay.stderr
