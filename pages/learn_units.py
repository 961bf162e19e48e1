"""The lesson in `clusterlab.lessons.units`."""

from clusterlab.lessons.units import LESSON
from clusterlab.ui import shell
from clusterlab.ui.learn.frame import teach

shell.enter()
teach(LESSON, "learn_units")
