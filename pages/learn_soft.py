"""The lesson in `clusterlab.lessons.soft`."""

from clusterlab.lessons.soft import LESSON
from clusterlab.ui import shell
from clusterlab.ui.learn.frame import teach

shell.enter()
teach(LESSON, "learn_soft")
