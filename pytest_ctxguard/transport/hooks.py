"""Patching other libraries, whether they are imported already or later."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec
from threading import get_ident
from types import ModuleType
from typing import Any

Hook = tuple[Any, str, Callable[..., Any]]
"""A class or module, one of its functions, and a stand-in that is given the original first."""

Plan = Callable[[ModuleType], Iterable[Hook]]

_INHERITED = object()


class MissingHookError(RuntimeError):
    """A library no longer has something that we patch, so its calls could go live."""


class Hooks:
    """Applies each module's plan, from construction until `remove`."""

    def __init__(self, plans: Mapping[str, Plan]) -> None:
        self._plans = plans
        self._live = True
        self._installed: dict[tuple[Any, str], tuple[object, object]] = {}
        self._importing: set[tuple[int, str]] = set()
        # Post-import hooks such as wrapt's fire once and cannot be taken back, so they would miss
        # a module that is unloaded and imported again, as happens under pytester.
        sys.meta_path.insert(0, self)
        try:
            for name in plans:
                # A test's stub in `sys.modules` has no spec, and sends nothing.
                if getattr(sys.modules.get(name), "__spec__", None) is not None:
                    # This waits if another thread is half way through the import.
                    self._apply(name, importlib.import_module(name))
        except BaseException:
            self.remove()
            raise

    def remove(self) -> None:
        self._live = False
        with suppress(ValueError):
            sys.meta_path.remove(self)
        for (owner, name), (previous, hook) in self._installed.items():
            if vars(owner).get(name) is not hook:
                continue  # Somebody patched over ours, which from now on only passes calls on.
            if previous is _INHERITED:
                delattr(owner, name)
            else:
                setattr(owner, name, previous)
        self._installed.clear()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """The import system's question; a planned module is patched as soon as it has loaded."""
        if name not in self._plans or (attempt := (get_ident(), name)) in self._importing:
            return None
        self._importing.add(attempt)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._importing.discard(attempt)
        if spec is not None and spec.loader is not None:
            loader: Any = _Loader(spec.loader, lambda module: self._apply(name, module))
            spec.loader = loader
        return spec

    def _apply(self, library: str, module: ModuleType) -> None:
        if not self._live:
            return
        try:
            for owner, name, stand_in in self._plans[library](module):
                # `httpx2.alias_httpx()` gives the same classes two names.
                if (owner, name) not in self._installed:
                    self._install(owner, name, stand_in)
        except (AttributeError, ImportError, KeyError) as error:
            version = getattr(module, "__version__", "(unknown version)")
            raise MissingHookError(
                f"ctxguard cannot intercept {library} {version}: {error}. Calls could reach the "
                f"real API. Upgrade pytest-ctxguard, or install an earlier {library}."
            ) from error

    def _install(self, owner: Any, name: str, stand_in: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        def hook(*args: Any, **kwargs: Any) -> Any:
            if self._live:
                return stand_in(original, *args, **kwargs)
            return original(*args, **kwargs)

        self._installed[owner, name] = (vars(owner).get(name, _INHERITED), hook)
        setattr(owner, name, hook)


class _Loader:
    """Another loader, and something to do once it has run the module."""

    def __init__(self, loader: Any, then: Callable[[ModuleType], None]) -> None:
        self._loader = loader
        self._then = then

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._then(module)
