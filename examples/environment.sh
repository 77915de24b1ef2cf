# Sourced by the recipes and the test script: installs everything into a virtual environment
# (.venv, or $VENV), once, and puts it on the PATH. VENV=active installs nothing.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# install_torch VENV: pip's own choice needs the newest drivers, and drops older cards.
install_torch() {
  local capability backend=auto
  capability=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | sort -n) || return 0
  capability=${capability%%$'\n'*}
  [[ $capability =~ ^[0-9]+\.[0-9]$ && ! -e $1/bin/torchrun ]] || return 0
  ((${capability/./} >= 75)) || backend=cu126 # the last build with code for them
  "$1/bin/pip" install -q uv
  "$1/bin/uv" pip install -q --python "$1/bin/python" --torch-backend "$backend" 'torch>=2.6' ||
    echo "Found no build of torch for this GPU and driver, so taking pip's." >&2
}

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
    install_torch "$venv"
    "$venv/bin/pip" install -q -e "${root}[$extra]"
    touch "$stamp"
  fi
  PATH=$(cd "$venv/bin" && pwd):$PATH
}

# has OPTION ARGUMENT...
has() {
  [[ " ${*:2} " == *" $1"[\ =]* ]]
}

# value_of OPTION ARGUMENT...: the last that is given, without a closing slash.
value_of() {
  local option=$1 value=''
  while shift && (($#)); do
    [[ $1 != "$option" ]] || value=${2-}
    [[ $1 != "$option="* ]] || value=${1#*=}
  done
  echo "${value%/}"
}
