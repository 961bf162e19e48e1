"""The lesson in `clusterlab.lessons.how_many`."""

from clusterlab.lessons.how_many import LESSON
from clusterlab.ui import shell
from clusterlab.ui.learn.lesson_page import render_lesson

shell.enter_page()
render_lesson(LESSON, "learn_how_many")
