"""Executing one notebook through papermill, on a kernel of this very environment."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from statecut.reports import OUTPUT_VARIABLE
from statecut.reports.planning import Run

_LAUNCH = """
import gc, os, sys
gc.set_threshold(50_000)  # at its usual pace, it takes a sixth of the time of the imports
sys.modules["debugpy"] = None  # slow to load, noisy, and of no use without a person
if not os.environ["TQDM_DISABLE"]:  # bars go to the terminal, and stay out of the notebook
    import functools, tqdm
    terminal = open(os.dup(2), "w", errors="replace")
    tqdm.tqdm.__init__ = functools.partialmethod(tqdm.tqdm.__init__, file=terminal)
from ipykernel.kernelapp import launch_new_instance
launch_new_instance()
"""
_KERNEL_COMMAND = [
    *(sys.executable, "-P", "-c", _LAUNCH, "-f", "{connection_file}"),
    *("--log-level=ERROR", "--HistoryManager.enabled=False"),
    "--ext=statecut.reports.figures",
]
_LONGEST_SOCKET_PATH = 100  # bytes; macOS allows 103
_running: set[AsyncKernelManager] = set()


class NotebookError(RuntimeError):
    """A notebook stopped. The message is its cause, with no traceback."""


def execute(run: Run, output_folder: Path, scratch: Path) -> NotebookNode:
    """The executed notebook, free of the times and paths that would differ between equal runs."""
    try:
        executed = papermill.execute_notebook(
            nbformat.reads(run.notebook.text, as_version=4),
            None,
            run.overrides,
            kernel_name="python3",
            language="python",
            progress_bar=_progress_bar(run.name),
            start_timeout=300,
            kernel_manager_class=_kernel_manager(output_folder, scratch),
            resources={"metadata": {"path": run.folder}},  # papermill's `cwd` is process-wide
            record_timing=False,
            coalesce_streams=True,
            shutdown_kernel="immediate",
        )
    except papermill.PapermillExecutionError as error:
        cause = " ".join(error.evalue.split())
        raise NotebookError(f"{error.ename}: {cause}" if cause else error.ename) from None
    except DeadKernelError:
        raise NotebookError("Python was stopped, perhaps for want of memory.") from None
    except RuntimeError as error:  # the kernel did not start
        raise NotebookError(str(error)) from None
    for part in (executed, *executed.cells):
        part.metadata.pop("papermill", None)
    for cell in executed.cells:
        if "injected-parameters" in cell.metadata.get("tags", ()):
            cell.id = "injected-parameters"
    return executed


def stop_kernels() -> None:
    """Kernels run in sessions of their own, so Ctrl-C does not reach them."""
    for manager in list(_running):
        with contextlib.suppress(AttributeError):  # not started yet, or already gone
            manager.provisioner.process.kill()  # type: ignore[union-attr]
        manager.cleanup_connection_file()


def _progress_bar(name: str) -> dict[str, Any]:
    """A log gets a bar only for long work, seldom, and on a new line each time."""
    bar = "{l_bar}{bar:30}| {elapsed}"
    in_log = {"delay": 20, "mininterval": 10, "position": 0, "bar_format": bar + "\n"}
    in_terminal = {"delay": 1, "bar_format": bar}
    is_log = not sys.stderr.isatty()  # where blanking a bar would leave spaces before the next line
    return {"desc": name, "leave": is_log} | (in_log if is_log else in_terminal)


def private_connection(folder: Path) -> dict[str, str]:
    """Jupyter's settings for a kernel's sockets to be files in `folder`, where the system allows.

    Jupyter frees the TCP ports that it picks, so another program may take one before the kernel.
    """
    sockets = str(folder / "kernel")
    if os.name != "posix" or len(os.fsencode(sockets)) > _LONGEST_SOCKET_PATH:
        return {}
    return {"transport": "ipc", "ip": sockets}


def _kernel_manager(output_folder: Path, scratch: Path) -> type[AsyncKernelManager]:
    """The kernel registered as "python3" may belong to another environment."""

    class Manager(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | private_connection(scratch))

        @property
        def kernel_spec(self) -> KernelSpec:
            return KernelSpec(argv=_KERNEL_COMMAND, language="python")

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            environment = os.environ | {
                OUTPUT_VARIABLE: str(output_folder),
                "IPYTHONDIR": str(scratch),  # the user's start-up files must not change a report
                "TMPDIR": str(scratch),  # a kernel is killed, and so tidies nothing itself
                "MPLBACKEND": "module://matplotlib_inline.backend_inline",
                "TQDM_DISABLE": os.environ.get("TQDM_DISABLE", "") if os.isatty(2) else "1",
            }
            _running.add(self)
            await super().start_kernel(**options, env=environment)

        async def cleanup_resources(self, restart: bool = False) -> None:  # type: ignore[override]
            _running.discard(self)
            await super().cleanup_resources(restart)

    return Manager
