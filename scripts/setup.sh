# Sourced by `run` and `test`, with ROOT set. It must work in the bash 3.2 of macOS.

VENV=$ROOT/.venv
PYTHON=$VENV/bin/python
LOCK=scripts/requirements.lock
TORCH_INDEX=https://download.pytorch.org/whl/cpu

# ensure_installed [EXTRA]: install the project and that extra, unless the fingerprint is unchanged.
ensure_installed() {
    local extra=${1:-}
    local stamp=$VENV/.installed${extra:+-$extra}
    if [[ -x $PYTHON && -f $stamp && $(<"$stamp") == "$(print_fingerprint)" ]]; then
        return
    fi
    (
        acquire_lock
        if [[ $(uname) == Darwin ]]; then prepare_macos; else prepare_linux "$extra"; fi
        create_environment
        install_packages "$extra"
        print_fingerprint >"$stamp"
        print_fingerprint >"$VENV/.installed"
    ) </dev/null >&2
}

# Prints text that changes if the checkout moves, its dependencies change, or eSpeak NG is removed.
print_fingerprint() {
    echo "$ROOT"
    command -v espeak-ng || true
    echo "$(<"$ROOT/pyproject.toml")"
    echo "$(<"$ROOT/$LOCK")"
}

log_message() { echo "voicebot set-up: $*"; }

exit_with_error() {
    log_message "$@"
    exit 1
}

acquire_lock() {
    local lock=$VENV/.lock owner
    mkdir -p "$VENV" && [[ -w $VENV ]] ||
        exit_with_error "Cannot write to $VENV. Clone to a writable directory."
    until ln -sn $$ "$lock" 2>/dev/null; do
        log_message "Waiting for any other set-up of this checkout to end."
        owner=$(readlink "$lock") ||
            exit_with_error "Cannot create $lock. Check the disk, and try again."
        while [[ $owner != "$$" && -L $lock ]] && kill -0 "$owner" 2>/dev/null; do sleep 1; done
        [[ $(readlink "$lock") != "$owner" ]] || rm -f "$lock" # The lock is stale.
    done
    trap 'rm -f "$VENV/.lock"' EXIT
}

is_supported_python() {
    "$1" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' 2>/dev/null
}

# Sets BASE_PYTHON to the Python that the environment has, or will be made from.
find_python() {
    for BASE_PYTHON in "$PYTHON" python3.11 python3.12 python3.13 python3; do
        if is_supported_python "$BASE_PYTHON"; then return; fi
    done
    return 1
}

require_python() {
    find_python ||
        exit_with_error "Python 3.11, 3.12 or 3.13 is needed. Put one on your PATH, and try again."
}

prepare_linux() {
    if ! command -v apt-get >/dev/null; then
        log_message "apt-get not found. Install PortAudio with its headers, eSpeak NG and gcc."
        require_python
        return
    fi
    local packages="gcc libc6-dev portaudio19-dev espeak-ng libasound2-plugins" version
    if [[ $1 == dev ]]; then packages+=" pulseaudio"; fi
    find_python || packages+=" python3"
    install_apt_packages $packages
    for version in 3.13 3.12 3.11; do
        if ! find_python && [[ -n $(apt-cache search --names-only "^python$version-venv$") ]]; then
            install_apt_packages "python$version"
        fi
    done
    require_python
    local probe='import ensurepip, sysconfig; open(sysconfig.get_path("include") + "/Python.h")'
    if ! "$BASE_PYTHON" -c "$probe" 2>/dev/null; then
        version=$("$BASE_PYTHON" -c 'import sysconfig; print(sysconfig.get_python_version())')
        install_apt_packages "python$version-venv" "python$version-dev"
    fi
}

install_apt_packages() {
    local package missing="" sudo=""
    for package in "$@"; do
        if [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
            missing+=" $package"
        fi
    done
    [[ -n $missing ]] || return 0
    [[ $(id -u) == 0 ]] || sudo=sudo
    log_message "Installing with ${sudo:+sudo }apt-get:$missing"
    $sudo apt-get update -qq || true # One unreachable source must not abort the install.
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $missing ||
        exit_with_error "apt-get failed. As root, run: dpkg --configure -a; apt-get install$missing"
}

prepare_macos() {
    [[ $(uname -m) == arm64 ]] ||
        exit_with_error "PyTorch no longer runs on Intel Macs, nor under Rosetta."
    xcode-select -p >/dev/null 2>&1 ||
        exit_with_error "A compiler is needed. Run: xcode-select --install"
    command -v brew >/dev/null ||
        exit_with_error "Homebrew is needed. Install it from https://brew.sh."
    local prefix formula missing=""
    prefix=$(brew --prefix)
    for formula in portaudio espeak-ng; do
        [[ -d $prefix/opt/$formula ]] || missing+=" $formula"
    done
    find_python || missing+=" python@3.12"
    if [[ -n $missing ]]; then
        log_message "Installing with Homebrew:$missing"
        brew install $missing || exit_with_error "Homebrew failed. Run: brew install$missing"
    fi
    require_python
    export CPATH=$prefix/include LIBRARY_PATH=$prefix/lib # for building PyAudio
}

create_environment() {
    if [[ -e $VENV/.unfinished ]]; then
        rm -rf "${VENV:?}"/* # An interrupted pip can leave a partially installed package.
        require_python
    fi
    if [[ $BASE_PYTHON != "$PYTHON" ]]; then
        log_message "Creating a virtual environment in $VENV, with $("$BASE_PYTHON" --version)."
        touch "$VENV/.unfinished"
        rm -rf "${VENV:?}"/* "$VENV"/.installed*
        "$BASE_PYTHON" -m venv --without-pip "$VENV"
    fi
    "$PYTHON" -Pc 'import pip' 2>/dev/null || "$PYTHON" -m ensurepip --default-pip >/dev/null
}

run_pip_install() { "$PYTHON" -Pm pip install --disable-pip-version-check "$@"; }

# On Linux, PyPI's torch brings gigabytes of CUDA. Pip's own sources may have the CPU build.
install_cpu_torch() {
    local version probe='from importlib.metadata import version; print(version("torch"))' found
    version=$(sed -n 's/^torch==\([0-9.]*\).*/\1/p' "$ROOT/$LOCK")
    found=$("$PYTHON" -Pc "$probe" 2>/dev/null) || true
    [[ $(uname) == Linux && ${found%+*} != "$version" ]] || return 0
    log_message "Installing PyTorch for the CPU."
    run_pip_install -q --no-deps "torch==$version+cpu" 2>/dev/null ||
        run_pip_install --no-deps --index-url "$TORCH_INDEX" "torch==$version+cpu" ||
        exit_with_error "Cannot get torch $version from $TORCH_INDEX. Check the network."
}

install_packages() {
    log_message "Installing the packages of $LOCK${1:+, with the $1 extra}. It can take minutes."
    install_cpu_torch
    (cd "$ROOT" && run_pip_install -c "$LOCK" -e ".${1:+[$1]}") ||
        exit_with_error "pip failed, for the reason above. Fix that, and try again."
    rm -f "$VENV/.unfinished"
    log_message "Done."
}
