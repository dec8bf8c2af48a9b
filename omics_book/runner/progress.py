"""Progress on standard error: bars in a terminal, and otherwise one line per step."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

type ProgressCallback = Callable[[float, str], None]  # the completed fraction, and the step's name or ""


class TaskProgress(Progress):
    def __init__(self) -> None:
        console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        super().__init__(*columns, console=console, transient=True, disable=not console.is_terminal)

    @contextmanager
    def track_task(self, name: str) -> Iterator[ProgressCallback]:
        task, start_time, previous_step = self.add_task(name, total=None), time.perf_counter(), ""

        def report_progress(fraction: float, step: str) -> None:
            nonlocal previous_step
            self.update(task, completed=fraction, total=1, description=f"{name}: {step}" if step else name)
            step = step or f"{int(fraction * 10) * 10}%"
            if self.disable and step != previous_step:
                self.console.print(f"{name}: {step} ({time.perf_counter() - start_time:.0f} s)")
            previous_step = step

        try:
            yield report_progress
        finally:
            self.remove_task(task)
        self.console.print(f"{name}: done in {time.perf_counter() - start_time:.1f} s")
