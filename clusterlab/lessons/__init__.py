"""Interactive lessons and their frames, text and figures. A lesson module defines `LESSON`."""
