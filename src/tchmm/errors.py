"""Every error that tchmm raises on purpose."""

from collections.abc import Iterable


class TchmmError(Exception):
    """Base of all errors caused by input, files or settings."""


class InputError(TchmmError, ValueError):
    """An array, label or option that cannot be used."""


class LimitError(InputError):
    """Input past one of the limits in `tchmm.limits`."""


class GrammarError(InputError):
    """A grammar that is not JSGF, or that cannot become a graph of the model's words."""


class NoPathError(TchmmError, ValueError):
    """No complete path runs through the trellis."""


class CorpusError(TchmmError, ValueError):
    """A corpus whose files or labels are missing or ambiguous."""


class FileError(TchmmError, OSError):
    """A file or device that cannot be read or written."""


class ModelFileError(FileError, ValueError):
    """A model file that is damaged, foreign or from a newer release."""


class MissingExtraError(TchmmError, ImportError):
    """A feature whose optional dependency is not installed."""


class TakeWarning(UserWarning):
    """A training recording was left out."""


def raise_together(failures: list[TchmmError]) -> None:
    """Name every recording that failed in one error."""
    messages = list(dict.fromkeys(map(str, failures)))
    if len(messages) == 1:
        raise failures[0]
    if messages:
        kind = FileError if any(isinstance(failure, FileError) for failure in failures) else InputError
        raise kind("\n  ".join([f"{len(failures)} recordings cannot be used:", *messages]))


def refuse(problem: str, culprits: Iterable[object], remedy: str, kind: type[TchmmError] = CorpusError) -> None:
    """Raise one error that names all the culprits, if there are any. The remedy comes last, where it stays in view."""
    if lines := [f"  {culprit}" for culprit in culprits]:
        raise kind("\n".join([f"{problem}:", *lines, remedy]))
