"""The lesson in `clusterlab.lessons.kmeans`."""

from clusterlab.lessons.kmeans import LESSON
from clusterlab.ui import shell
from clusterlab.ui.learn.frame import teach

shell.enter()
teach(LESSON, "learn_kmeans")
