"""Make text safe to print in a terminal."""


def collapse_whitespace(text: object) -> str:
    return replace_control_characters(" ".join(str(text).split()))


def replace_control_characters(line: str) -> str:
    """Replace the non-printable characters of `line`, so user data cannot control the terminal."""
    return "".join(character if character.isprintable() else " " for character in line)
