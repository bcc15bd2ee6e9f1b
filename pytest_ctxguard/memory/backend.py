"""A memory backend for testing agents."""

from anthropic.lib import tools
from anthropic.types.beta import BetaMemoryTool20250818Param

from ..wire.exchange import JSON
from ..wire.memory_paths import PATH_ARGUMENTS, ROOT, command_fault, segments
from . import store
from .commands import malformed

# Older SDKs have no ToolError; their runner reports any exception to the model.
_ToolError: type[Exception] = getattr(tools, "ToolError", ValueError)

_DONE = {
    "create": "File created successfully at: {path}",
    "str_replace": "The memory file has been edited.",
    "insert": "The file {path} has been edited.",
    "delete": "Successfully deleted {path}",
    "rename": "Successfully renamed {old_path} to {new_path}",
}


class InMemoryBackend(tools.BetaBuiltinFunctionTool):
    """The memory tool on a dict. Pass it in `tool_runner(tools=[...])`, or use `call`."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        """Text by path, such as "/memories/notes.md". Fill it before a test; read it after."""
        self.commands: list[JSON] = []
        """Every command received, refused ones too."""

    def to_dict(self) -> BetaMemoryTool20250818Param:
        return {"type": "memory_20250818", "name": "memory"}

    def call(self, input: object) -> str:
        """Run one command. A refusal is raised as the SDK's `ToolError`."""
        if not isinstance(input, dict):
            raise TypeError(f"a memory command is a dict, not {type(input).__name__}")
        self.commands.append(input)
        try:
            command = _checked(input)
            if command["command"] == "view":
                return self._view(command)
            store.apply(self.files, command)
        except store.Refusal as refusal:
            raise _ToolError(str(refusal)) from None
        return _DONE[command["command"]].format_map(command)

    def as_async(self) -> tools.BetaAsyncBuiltinFunctionTool:
        """The same memory, for the tool runner of `AsyncAnthropic`."""
        return _AsyncBackend(self)

    def _view(self, command: JSON) -> str:
        path = command["path"]
        if path == ROOT or (path not in self.files and store.under(self.files, path)):
            header = (
                f"Here're the files and directories up to 2 levels deep in {path}, "
                "excluding hidden items and node_modules:"
            )
            entries = [path, *store.listing(self.files, path)]
            rows = [f"{self._size(entry)}\t{entry}" for entry in entries]
        else:
            header = f"Here's the content of {path} with line numbers:"
            rows = [f"{number:6}\t{line}" for number, line in store.numbered(self.files, command)]
        return "\n".join([header, *rows])

    def _size(self, entry: str) -> str:
        size = len(self.files[entry].encode(errors="replace")) if entry in self.files else 4096
        return f"{size}B" if size < 1024 else f"{size / 1024:.1f}K"


class _AsyncBackend(tools.BetaAsyncBuiltinFunctionTool):
    def __init__(self, backend: InMemoryBackend) -> None:
        self._backend = backend

    def to_dict(self) -> BetaMemoryTool20250818Param:
        return self._backend.to_dict()

    async def call(self, input: object) -> str:
        return self._backend.call(input)


def _checked(command: JSON) -> JSON:
    """A well-formed, safe command with plain paths."""
    if problem := malformed(command):
        raise store.Refusal(problem)
    if fault := command_fault(command):
        argument, reason = fault
        raise store.Refusal(f"The path {command[argument]} {reason}")
    return command | {
        argument: "/".join([ROOT, *(segments(command[argument]) or ())])
        for argument in PATH_ARGUMENTS
        if isinstance(command.get(argument), str)
    }
