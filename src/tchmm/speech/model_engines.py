"""Engines to and from the plain data of a model file. An older version's migration belongs in `engine_of`."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

from tchmm.audio.cepstra import Cepstra
from tchmm.hmm.words import WordModels
from tchmm.speech.engine import Engine
from tchmm.speech.model_schema import SCHEMAS, VERSION, StoredModel
from tchmm.speech.network import Network
from tchmm.speech.paper import PaperEngine
from tchmm.speech.robust import RobustEngine


def preset_of(engine: Engine) -> str:
    return "paper" if isinstance(engine, PaperEngine) else "robust"


def stored(words: Sequence[str], engine: Engine, summary: object) -> StoredModel:
    """In the newest version, whose names are the engine's and the summary's attributes."""
    preset = preset_of(engine)
    schema = SCHEMAS[VERSION][preset]
    values = {name: attrgetter(name)(engine) for name in (*schema.settings, *schema.arrays)}
    return StoredModel(VERSION, preset, list(words), values, {name: getattr(summary, name) for name in schema.training})


def _part(values: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """The values named OWNER.NAME, by NAME. The owner "" is the engine itself."""
    names = {name: name.rpartition(".") for name in values}
    return {last: values[name] for name, (first, _, last) in names.items() if first == owner}


def engine_of(model: StoredModel) -> Engine:
    """Raises ValueError unless the parts fit each other and the kernels."""
    own, models = _part(model.values, ""), WordModels(**_part(model.values, "models"))
    engine: Engine
    if model.preset == "paper":
        engine = PaperEngine(front_end=Cepstra(**_part(model.values, "front_end")), models=models, **own)
    else:
        network = _part(model.values, "network")
        network["dilations"] = tuple(network["dilations"])
        engine = RobustEngine(network=Network(**network), models=models, **own)
    models.check()
    engine.check()
    return engine
