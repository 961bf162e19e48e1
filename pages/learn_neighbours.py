"""The lesson in `clusterlab.lessons.neighbours`."""

from clusterlab.lessons.neighbours import LESSON
from clusterlab.ui import shell
from clusterlab.ui.learn.lesson_page import render_lesson

shell.enter_page()
render_lesson(LESSON, "learn_neighbours")
