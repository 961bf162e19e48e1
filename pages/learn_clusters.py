"""The lesson in `clusterlab.lessons.clusters`."""

from clusterlab.lessons.clusters import LESSON
from clusterlab.ui import shell
from clusterlab.ui.learn.lesson_page import render_lesson

shell.enter_page()
render_lesson(LESSON, "learn_clusters")
