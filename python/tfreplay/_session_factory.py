"""Makes a plain or a tracing session, as the settings say, so that tracing needs no change of code.

A setting comes from the arguments, else the environment (TFREPLAY_DUMP_TIMELINE, and so on), else
$TFREPLAY_CONFIG or the nearest tfreplay.toml.
"""

from __future__ import annotations

import json
import threading
from typing import TYPE_CHECKING, Any

from tfreplay._options import SessionSettings, check_names
from tfreplay._program import output_of
from tfreplay._tracer_session import TracerSession, v1

if TYPE_CHECKING:
    from typing_extensions import Unpack

_THREAD_FIELDS = {
    "threads": "intra_op_parallelism_threads",
    "inter_threads": "inter_op_parallelism_threads",
}

_lock = threading.RLock()
_default: Any = None


def make_session(
    target: str = "", graph: Any = None, config: Any = None, **settings: Unpack[SessionSettings]
) -> Any:
    """A TracerSession if `dump_timeline` is set, and otherwise a tf.compat.v1.Session."""
    check_names(settings, SessionSettings)
    given: dict[str, Any] = {key: value for key, value in settings.items() if value is not None}
    chosen = {**json.loads(output_of(["bridge-settings"])), **given}
    for key, name in _THREAD_FIELDS.items():
        count = chosen.pop(key, None)
        if count is not None and (key in given or not getattr(config, name, 0)):
            # A copy, so that the caller's stays as it was.
            config = v1.ConfigProto.FromString(config.SerializeToString() if config else b"")
            setattr(config, name, count)
    if chosen.pop("dump_timeline", False):
        return TracerSession(target, graph, config, **chosen)
    return v1.Session(target, graph, config)


def get_default_session() -> Any:
    """The process's default session. It is made from the settings alone, if there is none yet."""
    with _lock:
        return _default if _default is not None else reset_default_session()


def reset_default_session(
    target: str = "", graph: Any = None, config: Any = None, **settings: Unpack[SessionSettings]
) -> Any:
    """Makes a new default session, and closes the old. If that fails, the old one stays."""
    global _default
    with _lock:
        old, _default = _default, make_session(target, graph, config, **settings)
        if old is not None:
            old.close()
        return _default
