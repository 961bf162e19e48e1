"""The lesson in `clusterlab.lessons.trees`."""

from clusterlab.lessons.trees import LESSON
from clusterlab.ui import shell
from clusterlab.ui.learn.frame import teach

shell.enter()
teach(LESSON, "learn_trees")
