"""Each model's name, class and settings. A model folder holds the name, and never code to import."""

from collections.abc import Callable
from dataclasses import asdict

from graphner.config import Config
from graphner.errors import GraphnerError
from graphner.models.base import SpanModel

_CLASSES: dict[str, type[SpanModel]] = {}


def register[ModelClass: type[SpanModel]](name: str) -> Callable[[ModelClass], ModelClass]:
    """A class decorator, after which `train(model=name)` and `load` know the model."""
    if not (isinstance(name, str) and name.isidentifier()):
        raise GraphnerError(f'register takes a name of letters, digits and "_", not {name!r}.')

    def add(model_class: ModelClass) -> ModelClass:
        if not issubclass(model_class, SpanModel):
            raise GraphnerError(f"{model_class.__name__} must be a subclass of graphner.models.SpanModel.")
        # A notebook may run the cell with a class again.
        earlier = _CLASSES.get(name, model_class)
        if earlier.__qualname__ != model_class.__qualname__:
            raise GraphnerError(f"the name {name!r} is taken by {earlier.__qualname__}.")
        _CLASSES[name] = model_class
        return model_class

    return add


def model_class(name: str) -> type[SpanModel]:
    if name not in _CLASSES:
        raise GraphnerError(
            f"there is no model named {name!r}, only {', '.join(sorted(_CLASSES))}. If it is your own, "
            "first import the file that calls graphner.models.register."
        )
    return _CLASSES[name]


def with_model_settings(config: Config) -> Config:
    """Checks the settings of a registered model, and spells out its defaults so that they are stored."""
    settings = config.registered_settings(model_class(config.model).Settings())
    return config.updated({config.model: asdict(settings)})
