"""A tf.compat.v1.Session that writes a timeline of each run."""

from __future__ import annotations

import threading
import time
from pathlib import Path
from typing import Any, Callable, Sequence

import tensorflow as tf

from tfreplay._options import FilePath
from tfreplay._timelines import Timelines

v1 = tf.compat.v1

# TensorFlow has one profiler for the process, so a run that overlaps another is traced in software.
_profiler = threading.Lock()


def _traced_options(options: Any, level: int) -> Any:
    traced = v1.RunOptions()
    if options is not None:
        traced.CopyFrom(options)
    if traced.trace_level not in (traced.NO_TRACE, traced.FULL_TRACE):
        raise ValueError(
            "a TracerSession traces in full, and these RunOptions ask for another trace_level; "
            "leave it out, or use a plain Session"
        )
    traced.trace_level = level
    return traced


def _title(kind: str, fetches: Any) -> str:
    try:
        flat = tf.nest.flatten(fetches)
        names = ", ".join(str(getattr(fetch, "name", fetch)) for fetch in flat[:3])
    except Exception:  # A name is not worth failing a run for.
        return kind
    return f"{kind} {names}{', ...' * (len(flat) > 3)}"


class TracerSession(v1.Session):  # type: ignore[misc,name-defined]
    """Each run replaces NAME.json, or with `each_time` adds NAME_0.json, NAME_1.json and so on.

    `last_timeline` is the latest file. A trace that cannot be written changes no result.
    """

    def __init__(
        self,
        target: str = "",
        graph: Any = None,
        config: Any = None,
        *,
        output_file_name: str = "timeline",
        output_directory: FilePath = ".",
        each_time: bool = False,
    ) -> None:
        self._timelines: Timelines | None = None
        self.last_timeline: Path | None = None
        super().__init__(target, graph, config)
        try:
            self._timelines = Timelines(output_file_name, output_directory, each_time)
        except BaseException:
            super().close()
            raise

    def _trace(self, title: str, run: Callable[[Any], Any], run_metadata: Any) -> Any:
        metadata = v1.RunMetadata() if run_metadata is None else run_metadata
        start_ns = time.time_ns()
        result = run(metadata)
        if self._timelines is not None:
            serialised = metadata.SerializeToString()
            self.last_timeline = self._timelines.write(title, start_ns, time.time_ns(), serialised)
        return result

    def run(
        self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        plain_run = super().run

        def run(metadata: Any) -> Any:
            is_alone = _profiler.acquire(blocking=False)
            try:
                level = v1.RunOptions.FULL_TRACE if is_alone else v1.RunOptions.SOFTWARE_TRACE
                return plain_run(fetches, feed_dict, _traced_options(options, level), metadata)
            finally:
                if is_alone:
                    _profiler.release()

        return self._trace(_title("Run", fetches), run, run_metadata)

    def make_callable(
        self, fetches: Any, feed_list: Sequence[Any] | None = None, accept_options: bool = False
    ) -> Callable[..., Any]:
        plain = super().make_callable(fetches, feed_list, accept_options)
        if feed_list is not None:
            return plain  # type: ignore[no-any-return]  # That kind goes through run().

        def call(options: Any = None, run_metadata: Any = None) -> Any:
            return self.run(fetches, options=options, run_metadata=run_metadata)

        return call

    def _make_callable_from_options(self, callable_options: Any) -> Callable[..., Any]:
        """Keras runs its graphs through this."""
        traced = type(callable_options)()
        traced.CopyFrom(callable_options)
        level = v1.RunOptions.SOFTWARE_TRACE
        traced.run_options.CopyFrom(_traced_options(callable_options.run_options, level))
        plain = super()._make_callable_from_options(traced)
        title = _title("RunCallable", [*traced.fetch, *traced.target])

        def call(*feeds: Any, run_metadata: Any = None) -> Any:
            return self._trace(
                title, lambda filled: plain(*feeds, run_metadata=filled), run_metadata
            )

        return call

    def close(self) -> None:
        timelines, self._timelines = self._timelines, None
        if timelines is not None:
            timelines.close()
        super().close()
