"""Acts on a module as soon as someone else imports it."""

import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Action = Callable[[ModuleType], None]


class ImportWatcher:
    """An entry of `sys.meta_path` that runs an action on each module that it has one for."""

    def __init__(self, actions: dict[str, Action]) -> None:
        self._actions = actions
        self._finding: set[str] = set()

    @property
    def watching(self) -> bool:
        return self in sys.meta_path

    def start(self) -> None:
        """The modules that are already imported get their actions now."""
        sys.meta_path.insert(0, self)
        for name in self._actions:
            if sys.modules.get(name) is not None:
                self.act(importlib.import_module(name))  # waits, if a thread is still importing it

    def stop(self) -> None:
        if self.watching:
            sys.meta_path.remove(self)

    def act(self, module: ModuleType) -> None:
        if self.watching:
            self._actions[module.__name__](module)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._actions or name in self._finding:
            return None
        self._finding.add(name)  # the finders are asked again, and this one is among them
        try:
            finders = (each for each in sys.meta_path if hasattr(each, "find_spec"))
            spec = next(
                filter(None, (each.find_spec(name, path, target) for each in finders)), None
            )
        finally:
            self._finding.discard(name)
        if spec is not None:
            spec.loader = _ActingLoader(spec.loader, self.act)  # type: ignore[assignment]
        return spec


class _ActingLoader:
    def __init__(self, loader: Any, action: Action) -> None:
        self._loader, self._action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._action(module)
