#!/bin/sh
# Starts the app on macOS and Linux. uv supplies the Python in .python-version and the libraries.
cd "$(dirname "$0")/.." || exit 1

exit_with_message() {
  printf '%s\n' "" "$@" ""
  printf 'Press Enter to close. '
  read -r _
  exit 1
}

install_uv() {
  python=$(command -v python3) || return
  # On macOS this is a stub that offers to install the developer tools.
  [ "$python" = /usr/bin/python3 ] && [ "$(uname -s)" = Darwin ] && return 1
  echo "Downloading uv, which installs what clusterlab needs."
  "$python" -m venv .uv && .uv/bin/python -m pip install --quiet --only-binary :all: uv
}

# Unlike `uname -m`, this key also identifies Apple silicon when the shell runs under Rosetta.
if [ "$(uname -s)" = Darwin ] && [ "$(sysctl -n hw.optional.arm64 2>/dev/null)" != 1 ]; then
  exit_with_message "clusterlab does not run on Intel Macs: its library numba no longer supports them." \
    "Use another computer, or a hosted copy (docs/hosting.md)."
fi
[ -w . ] || exit_with_message "clusterlab cannot write to $PWD." \
  "Move this folder to Documents, and start again."

# A double click may not inherit a terminal's PATH, so the usual install directories follow it.
PATH="$PWD/.uv/bin:$PATH:$HOME/.local/bin:/opt/homebrew/bin:/usr/local/bin"
command -v uv >/dev/null || install_uv || exit_with_message \
  "clusterlab needs uv, a free program that installs Python and its libraries." \
  "Connect to the internet, paste this line into a new terminal window, and start again:" "" \
  "  curl -LsSf https://astral.sh/uv/install.sh | sh"

echo "Starting clusterlab. The first start needs the internet and takes a few minutes."
# uv would otherwise check the bytecode of every library on every start.
uv sync --inexact --no-compile-bytecode || exit_with_message \
  "clusterlab could not be set up, for the reason given above." \
  "Check the internet connection and that 2 GB of disk space is free, and start again."
# Tried once, so that a start without the internet never waits. The app offers it too.
if [ ! -e .venv/model-requested ]; then
  : >.venv/model-requested
  echo "Downloading the language model that groups comments by meaning."
  .venv/bin/python -m clusterlab.cli download-model
fi
.venv/bin/python -m clusterlab.cli "$@" || exit_with_message "clusterlab stopped with an error."
