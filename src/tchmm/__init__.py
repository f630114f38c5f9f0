"""Transition-constrained HMMs: a fast Viterbi engine, a sequence classifier and a word recognizer."""

from importlib import import_module
from typing import TYPE_CHECKING

from tchmm.errors import (
    CorpusError,
    FileError,
    GrammarError,
    InputError,
    LimitError,
    MissingExtraError,
    ModelFileError,
    NoPathError,
    TakeWarning,
    TchmmError,
)

__version__ = "0.1.0"

# Imported on first use, so that a command loads only what it needs.
_HOMES = {
    "Alignment": "alignment.result",
    "BestPath": "trellis.paths",
    "BestPaths": "trellis.paths",
    "Likelihood": "trellis.sums",
    "Posteriors": "trellis.sums",
    "Recognizer": "speech.recognizer",
    "Result": "speech.result",
    "Search": "trellis.search",
    "Sentence": "speech.result",
    "Stream": "speech.stream",
    "TCHMMClassifier": "hmm.classifier",
    "Timeline": "alignment.timeline",
    "Transcript": "alignment.transcript",
    "align": "alignment.search",
    "compare": "experiments.comparison",
    "evaluate": "experiments.evaluation",
    "forward": "trellis.sums",
    "from_hmmlearn": "trellis.hmmlearn_models",
    "load": "speech.recognizer",
    "posteriors": "trellis.sums",
    "read_corpus": "corpus.reading",
    "scale_slots": "trellis.paths",
    "train": "speech.training",
    "viterbi": "trellis.paths",
    "viterbi_batch": "trellis.paths",
}

__all__ = [
    "Alignment",
    "BestPath",
    "BestPaths",
    "CorpusError",
    "FileError",
    "GrammarError",
    "InputError",
    "Likelihood",
    "LimitError",
    "MissingExtraError",
    "ModelFileError",
    "NoPathError",
    "Posteriors",
    "Recognizer",
    "Result",
    "Search",
    "Sentence",
    "Stream",
    "TCHMMClassifier",
    "TakeWarning",
    "TchmmError",
    "Timeline",
    "Transcript",
    "align",
    "compare",
    "evaluate",
    "forward",
    "from_hmmlearn",
    "load",
    "posteriors",
    "read_corpus",
    "scale_slots",
    "train",
    "viterbi",
    "viterbi_batch",
]

if TYPE_CHECKING:
    from tchmm.alignment.result import Alignment
    from tchmm.alignment.search import align
    from tchmm.alignment.timeline import Timeline
    from tchmm.alignment.transcript import Transcript
    from tchmm.corpus.reading import read_corpus
    from tchmm.experiments.comparison import compare
    from tchmm.experiments.evaluation import evaluate
    from tchmm.hmm.classifier import TCHMMClassifier
    from tchmm.speech.recognizer import Recognizer, load
    from tchmm.speech.result import Result, Sentence
    from tchmm.speech.stream import Stream
    from tchmm.speech.training import train
    from tchmm.trellis.hmmlearn_models import from_hmmlearn
    from tchmm.trellis.paths import BestPath, BestPaths, scale_slots, viterbi, viterbi_batch
    from tchmm.trellis.search import Search
    from tchmm.trellis.sums import Likelihood, Posteriors, forward, posteriors
else:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'tchmm' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"tchmm.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *__all__})
