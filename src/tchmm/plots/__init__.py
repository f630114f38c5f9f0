"""Pictures, as matplotlib figures. They need the extra `plot`, and no display."""

from tchmm.errors import MissingExtraError

try:
    import matplotlib.figure  # noqa: F401
except ImportError as error:
    raise MissingExtraError("pictures need matplotlib: install tchmm with its extra `plot`") from error

from tchmm.plots.comparison import plot_comparison
from tchmm.plots.confusions import plot_confusions
from tchmm.plots.false_words import plot_false_words
from tchmm.plots.files import check_destination, save
from tchmm.plots.trellis import plot_trellis

__all__ = ["check_destination", "plot_comparison", "plot_confusions", "plot_false_words", "plot_trellis", "save"]
