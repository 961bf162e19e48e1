"""The lesson in `clusterlab.lessons.dbscan`."""

from clusterlab.lessons.dbscan import LESSON
from clusterlab.ui import shell
from clusterlab.ui.learn.frame import teach

shell.enter()
teach(LESSON, "learn_dbscan")
