"""The lesson in `clusterlab.lessons.rings`."""

from clusterlab.lessons.rings import LESSON
from clusterlab.ui import shell
from clusterlab.ui.learn.lesson_page import render_lesson

shell.enter_page()
render_lesson(LESSON, "learn_rings")
