#!/bin/sh
exec /bin/sh "$(dirname "$0")/packaging/start.sh" "$@"
