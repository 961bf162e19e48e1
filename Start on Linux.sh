#!/bin/sh
start_script="$(dirname "$0")/packaging/start.sh"

# Some file managers run a script without a terminal, which progress output and Ctrl+C need.
if [ ! -t 0 ] && [ ! -t 1 ] && [ $# -eq 0 ] && [ -n "$DISPLAY$WAYLAND_DISPLAY" ]; then
  for terminal in "x-terminal-emulator -e" "gnome-terminal --" "ptyxis --" "konsole -e" \
    "xfce4-terminal -x" "xterm -e"; do
    command -v "${terminal% *}" >/dev/null && exec $terminal /bin/sh "$start_script"
  done
fi
exec /bin/sh "$start_script" "$@"
