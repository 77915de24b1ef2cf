#!/usr/bin/env bash
# Installs what the tests need, and runs them. Arguments go to pytest: -m "" adds the slow.
set -euo pipefail
source "$(dirname "$0")/../examples/environment.sh"
install dev
cd "$root"
exec pytest -m "not slow" "$@"
