"""The lesson in `clusterlab.lessons.distances`."""

from clusterlab.lessons.distances import LESSON
from clusterlab.ui import shell
from clusterlab.ui.learn.frame import teach

shell.enter()
teach(LESSON, "learn_distances")
