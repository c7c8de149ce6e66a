"""How one run ended."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Report:
    """How one run ended. After a failure, `error` holds the cause and no file was touched."""

    name: str
    page: Path
    parameters: dict[str, Any]
    metrics: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
