#!/usr/bin/env bash
# From unaligned files to a table of scores. Options go to `fairseq-dual train`.
set -euo pipefail
source "$(dirname "$0")/../environment.sh"
install recipe
exec fairseq-dual train --out runs/style-transfer "$@"
