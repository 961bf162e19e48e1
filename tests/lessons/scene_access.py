"""Build a lesson part's scene from query parameters, and read the values it displays."""

from importlib import import_module

import numpy as np

from clusterlab.ui.shell import MENU

PARTS = {
    f"{name}/{part.key}": part
    for name in (page.removeprefix("learn_") for page in MENU["Learn"])
    for part in import_module(f"clusterlab.lessons.{name}").LESSON.parts
}


def build_scene(path, **query_params):
    return PARTS[path].build_scene({key: str(value) for key, value in query_params.items()})


def load_default_cloud(path):
    return PARTS[path].source.load_cloud({})


def get_number(frame, name):
    """Parse the value in `frame.numbers` whose label contains `name`. Exactly one must match."""
    (text,) = (value for label, value in frame.numbers.items() if name in label)
    return float(text.split()[0].replace("−", "-").replace(",", "").rstrip("%"))


def get_series(scene, name):
    matching_frames = [
        frame for frame in scene.frames if any(name in label for label in frame.numbers)
    ]
    return np.array([get_number(frame, name) for frame in matching_frames])
