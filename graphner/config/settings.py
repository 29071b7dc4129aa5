"""Every setting, with its default and its bounds."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from graphner.config.parsing import (
    dotted,
    find_settings_file,
    read_settings_file,
    unknown_setting,
    with_value,
    within,
)
from graphner.errors import GraphnerError, located

# How entities may overlap: not at all, one inside another, or in any way.
Overlap = Literal["flat", "nested", "any"]
# Which side of an entity's boundary inside a word may become a prefix or suffix rule.
AffixSide = Literal["outside", "either"]

_SECTIONS = ("triaffine", "mhgat")
_TRIAFFINE_ABLATIONS = ("attention", "second_stage", "distance", "region")


@dataclass(frozen=True)
class TriaffineConfig:
    dim: int = within(128, 1)
    rank: int = within(128, 1)
    full_tensor: bool = False
    biaffine_dim: int = within(128, 1)
    candidates: int = within(6, 1)
    skip_below: float = within(0.005, 0, 1)
    feature_dim: int = within(20, 1)
    auxiliary_weight: float = within(0.3, 0)
    syntax: bool = False
    # The paper's four ablations.
    attention: bool = True
    second_stage: bool = True
    distance: bool = True
    region: Literal["predicted", "triangle", "none"] = "predicted"


@dataclass(frozen=True)
class MhgatConfig:
    dim: int = within(128, 1)
    label_dim: int = within(64, 1)
    edge_dim: int = within(16, 1)
    fusion_dim: int = within(256, 1)
    biaffine_dim: int = within(128, 1)
    hierarchy_dim: int = within(32, 1)
    layers: int = within(3, 0)
    heads: int = within(4, 1)
    scale_heads: int = within(2, 1)
    max_neighbours: int = within(96, 2)
    fusion: Literal["concat", "gated", "attention"] = "concat"
    alpha: float = within(0.6, 0, 1)
    nouns_only: bool = False
    boundary_filter: bool | None = None
    # The paper's twelve ablations.
    sdti: bool = True
    constituency: bool = True
    dependency: bool = True
    hops: int = within(3, 1)
    depth_bias: bool = True
    gate: bool = True
    residual: bool = True
    semantic: bool = True
    biaffine: bool = True
    hierarchy: bool = True
    boundary_weight: float = within(0.3, 0)
    class_weight: float = within(0.5, 1e-6)
    hierarchy_weight: float = within(0.2, 0)

    @property
    def uses_syntax(self) -> bool:
        return self.sdti and (self.constituency or self.dependency)


@dataclass(frozen=True)
class Config:
    """Every setting of a model and its training; docs/configuration.md explains each.

    A setting left at None is worked out from the corpus or the encoder when training starts.
    """

    # The architecture.
    model: str = "triaffine"
    encoder: str | None = None
    encoder_size: Literal["small", "base"] = "small"
    encoder_layers: int | None = within(None, 0)
    window: int = within(256, 8)
    word_shapes: bool = True
    companion: bool = True
    lstm_dim: int = within(192, 0)
    fragment_dim: int = within(96, 1)
    embedding_dropout: float = within(0.2, 0, 0.9)
    dropout: float = within(0.1, 0, 0.9)
    triaffine: TriaffineConfig = TriaffineConfig()
    mhgat: MhgatConfig = MhgatConfig()
    # The settings of a model that was registered from outside, as ("NAME.KEY", value).
    registered: tuple[tuple[str, Any], ...] = ()

    # What is taken from the corpus.
    parser: str | None = None
    benepar: str | None = None
    keep_parses: bool = False
    normalize: bool = True
    affixes: AffixSide = "outside"
    max_width: int | None = within(None, 1)
    discontinuous: bool | None = None
    join_pieces: int = within(20, 0)
    min_records: int = within(2, 1)
    holdout: float = within(0.1, 0, 0.9)

    # The optimiser.
    epochs: int | None = within(None, 1)
    min_epochs: int | None = within(None, 1)
    seed: int = within(0, 0, 2**32 - 1)
    batch_pieces: int | None = within(None, 1)
    encoder_lr: float | None = within(None, 0)
    embedding_lr_factor: float = within(0.2, 0)
    lr: float = within(1.5e-3, 0)
    weight_decay: float = within(0.01, 0)
    warmup: float = within(0.06, 0, 1)
    clip: float = within(1.0, 1e-6)
    smoothing: float = within(0.2, 0, 0.5)
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    checkpoint_minutes: float = within(5.0, 0)
    min_f1: float = within(0.01, 0, 1)

    # Decoding.
    agreement: float | None = within(None, 0, 1)
    overlap: Overlap | None = None

    def check(self) -> None:
        """What no single setting shows."""
        for name in ("heads", "scale_heads"):
            heads = getattr(self.mhgat, name)
            if self.mhgat.dim % heads:
                raise GraphnerError(
                    f"mhgat.dim, {self.mhgat.dim}, must be a multiple of mhgat.{name}, {heads}."
                )

    def flat(self) -> dict[str, Any]:
        """All settings under their dotted names."""
        settings = asdict(self)
        del settings["registered"]
        return dict(dotted(settings)) | dict(self.registered)

    def updated(self, settings: Mapping[str, Any]) -> Self:
        """A copy with `settings` applied. They may be nested or have dotted names."""
        given = dict(dotted(settings))
        config = with_value(self, "model", given.pop("model", self.model))
        known = self.flat()
        registered = dict(self.registered)
        for key, value in given.items():
            section = key.rpartition(".")[0]
            if section == config.model and section not in _SECTIONS:
                registered[key] = value  # only the model's class knows its keys and their types
            elif key not in known:
                raise unknown_setting(key, known)
            elif section:
                config = replace(config, **{section: with_value(getattr(config, section), key, value)})
            else:
                config = with_value(config, key, value)
        return replace(config, registered=tuple(sorted(registered.items())))

    def updated_from(self, preset_or_file: str | Path) -> Self:
        """A preset may differ by model, so set `model` first."""
        path = find_settings_file(preset_or_file, self.model)
        settings = read_settings_file(path)
        with located(str(path)):
            return self.updated(settings)

    def registered_settings[Section](self, defaults: Section) -> Section:
        """`defaults`, which is the dataclass of a registered model's settings, with those given here."""
        own = {f"{self.model}.{name}" for name in vars(defaults)}
        for key, value in self.registered:
            if key not in own:
                raise unknown_setting(key, own | (self.flat().keys() - dict(self.registered).keys()))
            defaults = with_value(defaults, key, value)
        return defaults

    def for_companion(self) -> Self | None:
        """The companion model is the `fast` preset. It has this model's dropout, losses and ablations."""
        if not self.companion:
            return None
        ablations = {name: getattr(self.triaffine, name) for name in _TRIAFFINE_ABLATIONS}
        plain = replace(self, model="triaffine", triaffine=TriaffineConfig(**ablations), registered=())
        return replace(plain, encoder=None, parser=None, benepar=None).updated_from("fast")
