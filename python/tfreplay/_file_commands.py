"""The commands that give files or data, and no verdict. Each raises Error unless it succeeds."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Mapping, Sequence

from tfreplay import _options
from tfreplay._options import FilePath, path_word
from tfreplay._program import Error, output_of, running, scratch_folder

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack


def _succeed(words: Sequence[str], options: Mapping[str, Any], known: type, scratch: str) -> bytes:
    with running([*words, *_options.flags_of(options, known, Path(scratch))]) as command:
        output = command.output.read()
        if command.finish(bool(options.get("verbose"))) != 0:
            told = output.decode(errors="replace") + command.log
            raise Error(f"tfreplay {words[0]} failed\n{told}".strip())
    return output


def trace(source: FilePath, output: FilePath, **options: Unpack[_options.TraceOptions]) -> None:
    """Runs the calls, and writes a timeline of their ops for Perfetto."""
    with scratch_folder() as scratch:
        _succeed(
            ["trace", path_word(source), "-o", path_word(output)],
            options,
            _options.TraceOptions,
            scratch,
        )


def convert(
    source: FilePath,
    output: FilePath,
    to: str = "tfreplay",
    **options: Unpack[_options.ConvertOptions],
) -> None:
    """Writes a source as "tfreplay", "stock-log" or "jsonl"."""
    words = ["convert", path_word(source), "-o", path_word(output), "--to", to]
    with scratch_folder() as scratch:
        _succeed(words, options, _options.ConvertOptions, scratch)


def run(source: FilePath, **options: Unpack[_options.RunModelOptions]) -> dict[str, NDArray[Any]]:
    """Runs a model once, and returns its outputs by their names."""
    import numpy

    with scratch_folder() as scratch:
        words = ["run", path_word(source), "--json", "--outdir", str(Path(scratch, "outputs"))]
        report = json.loads(_succeed(words, options, _options.RunModelOptions, scratch))
        return {output["name"]: numpy.load(output["file"]) for output in report["outputs"]}


def doctor(tf: FilePath | None = None) -> dict[str, Any]:
    """Finds TensorFlows and tries each, or tries only `tf`. Returns the command's JSON."""
    report: dict[str, Any] = json.loads(
        output_of(["doctor", "--json", *([] if tf is None else [f"--tf={tf}"])])
    )
    return report
