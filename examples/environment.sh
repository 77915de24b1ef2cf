# Sourced by the recipes and the test script: installs everything into a virtual environment
# (.venv, or $VENV), once, and puts it on the PATH. VENV=active installs nothing.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

install() {
  [[ ${VENV-} != active ]] || return 0
  local venv=${VENV:-$root/.venv} extra=$1 stamp
  stamp=$venv/installed-$extra-$(cksum <"$root/setup.py" | cut -d' ' -f1)
  if [[ ! -e $stamp ]]; then
    echo "Installing into $venv. Except on Python 3.12, fairseq compiles for a few minutes."
    [[ -x $venv/bin/pip ]] || "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/python" -c "import torch" 2>/dev/null || "$venv/bin/pip" install -q torch==2.13.0
    "$venv/bin/python" -c "import fairseq" 2>/dev/null || extra+=,fairseq
    "$venv/bin/pip" install -q -e "${root}[$extra]"
    touch "$stamp"
  fi
  PATH=$(cd "$venv/bin" && pwd):$PATH
}
