"""The lesson in `clusterlab.lessons.case`."""

from clusterlab.lessons.case import LESSON
from clusterlab.ui import shell
from clusterlab.ui.learn.frame import teach

shell.enter()
teach(LESSON, "learn_case")
