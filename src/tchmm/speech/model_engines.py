"""Engines to and from the plain data of a model file."""

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from tchmm.audio.cepstra import Cepstra
from tchmm.hmm.networks import WordChains
from tchmm.hmm.words import WordModels
from tchmm.speech.acoustics import EncoderAcoustics, Layer
from tchmm.speech.confidence import Calibration, from_eight_measures, from_one_function
from tchmm.speech.encoder import NEVER_AT_REST, Encoder
from tchmm.speech.engine import Engine
from tchmm.speech.memory import Memory
from tchmm.speech.model_schema import ENCODER, NEWEST, SCHEMAS, StoredModel
from tchmm.speech.paper import PaperEngine
from tchmm.speech.robust import RobustEngine

_CALIBRATIONS: dict[int, Callable[..., Calibration]] = {2: from_one_function, 3: from_eight_measures}


def preset_of(engine: Engine) -> str:
    return "paper" if isinstance(engine, PaperEngine) else "robust"


def _value(engine: Any, name: str) -> Any:
    return engine.acoustics.encoder.arrays[name.removeprefix(ENCODER)] if ENCODER in name else attrgetter(name)(engine)


def stored(words: Sequence[str], engine: Engine, summary: object) -> StoredModel:
    """In the preset's newest version, whose names are the engine's attributes. A migrated model stays as it came."""
    if isinstance(original := getattr(getattr(engine, "acoustics", None), "stored", None), StoredModel):
        return original
    preset = preset_of(engine)
    schema = SCHEMAS[NEWEST[preset]][preset]
    values = {name: _value(engine, name) for name in (*schema.settings, *schema.arrays)}
    training = {name: getattr(summary, name) for name in schema.training}
    return StoredModel(NEWEST[preset], preset, list(words), values, training)


def _part(values: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """The values named OWNER.NAME, by NAME. The owner "" is the engine itself."""
    names = {name: name.rpartition(".") for name in values}
    return {last: values[name] for name, (first, _, last) in names.items() if first == owner}


def _robust_engine(values: Mapping[str, Any], calibration: Calibration) -> RobustEngine:
    arrays = {name.removeprefix(ENCODER): array for name, array in values.items() if ENCODER in name}
    encoder = Encoder(NEVER_AT_REST | arrays)  # the migration of versions 2 to 4
    layers = (Layer(**_part(values, f"acoustics.{name}")) for name in ("hidden", "output"))
    return RobustEngine(
        EncoderAcoustics(values["acoustics.sample_rate"], encoder, *layers),
        WordChains(**_part(values, "chains")),
        calibration,
        Memory(**_part(values, "memory")),
        **_part(values, ""),
    )


def engine_of(model: StoredModel) -> Engine:
    """Raises ValueError unless the parts fit each other and the kernels."""
    values = model.values
    engine: Engine
    if model.preset == "paper":
        front_end, models = Cepstra(**_part(values, "front_end")), WordModels(**_part(values, "models"))
        engine = PaperEngine(front_end=front_end, models=models, **_part(values, ""))
    elif model.version == 1:
        from tchmm.speech.version_1 import migrated

        engine = migrated(model)
    else:
        engine = _robust_engine(values, _CALIBRATIONS.get(model.version, Calibration)(**_part(values, "calibration")))
    engine.check()
    return engine
