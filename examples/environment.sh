# Sourced by the recipes and the test script: installs everything into a virtual environment
# (.venv, or $VENV), once, and puts it on the PATH. VENV=active installs nothing.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

install() {
  [[ ${VENV-} != active ]] || return 0
  local venv=${VENV:-$root/.venv} extra=$1 stamp python
  stamp=$venv/installed-$extra-$(cat "$root/setup.py" "$root"/fairseq_dual/compat/startup/*.p* | cksum | cut -d' ' -f1)
  if [[ ! -e $stamp ]]; then
    echo "Installing into $venv. fairseq compiles for a few minutes."
    python=python$(<"$root/.python-version")
    "$python" -V &>/dev/null || python=python3
    [[ -x $venv/bin/pip ]] || "${PYTHON:-$python}" -m venv "$venv"
    [[ -x $venv/bin/fairseq-train ]] || extra+=,fairseq
    "$venv/bin/pip" install -q -e "${root}[$extra]"
    touch "$stamp"
  fi
  PATH=$(cd "$venv/bin" && pwd):$PATH
}
