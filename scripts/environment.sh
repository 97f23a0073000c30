# shellcheck shell=sh
# Keeps a virtual environment in step with the checkout. Set $root to the checkout, then source this.
#
# The packages are the folders in packages/. An extra belongs to whichever of them declares it in its
# pyproject.toml, so neither is listed here. Each installed part (base, test-tools or an extra) has a
# file in .parts/ of the environment, which holds the fingerprint that it was installed from.

venv=$root/.venv
# The extra waveshare needs these, and they have no wheels. Nothing else in an extra calls for a compiler.
compiled=spidev,RPi.GPIO

say() { printf 'shelldon: %s\n' "$*" >&2; }
refuse() { say "$@"; exit 1; }

# ensure PART...: return at once if these are installed and current, or else install them.
ensure() {
    fingerprint=$(cd "$root" && cksum constraints.txt scripts/test-tools.txt packages/*/pyproject.toml)
    current base "$@" && return
    # The subshell keeps the lock and the change of folder from the caller, and stdout is the pet's.
    (set_up "$@") </dev/null >&2
}

# keep_plugins: give a new environment what the owner added to the last one with `shelldon plugins install`.
keep_plugins() {
    home=${SHELLDON_HOME:-${XDG_DATA_HOME:-${HOME-}/.local/share}/shelldon}
    case $home in \~/*) home=${HOME-}${home#?} ;; esac
    [ -r "$home/plugins/installed.json" ] || return 0
    # Under lib/, so that it goes when the plugins do. Each list is seen to once, whichever pet's it is.
    seen=$venv/lib/.plugins-$(cksum <"$home/plugins/installed.json")
    [ -e "$seen" ] || (
        python=$venv/bin/python
        lock
        [ -e "$seen" ] || { "$python" -P -m shelldon_core.upgrade.plugins && : >"$seen"; }
    ) </dev/null >&2 || say "carrying on without them."
}

current() {
    intact || return 1
    for part; do
        holds "$venv/.parts/$part" "$fingerprint" || return 1
    done
}

# Not half installed, not moved, and its Python is still there.
intact() { holds "$venv/.checkout" "$root" && [ -x "$venv/bin/python" ]; }

holds() { [ -f "$1" ] && [ "$(cat "$1")" = "$2" ]; }

set_up() {
    cd "$root"
    [ "$(uname -s)" = Linux ] || refuse "this runs on Linux only. Use a Linux machine, a container or WSL 2."
    for part; do
        [ "$part" = test-tools ] || [ -n "$(extras_of packages/*/pyproject.toml -- "$part")" ] ||
            refuse "no package in $root/packages has an extra named '$part'."
    done
    if intact; then python=$venv/bin/python; else find_python; fi
    { mkdir -p "$venv/.parts" && [ -w "$venv" ]; } 2>/dev/null ||
        refuse "cannot write to $venv. Clone the project into a folder of your own."
    lock
    current base "$@" && return # Another run has just done it.
    intact || create
    if ! current base; then
        # Base goes alone, so that an extra that cannot be had does not keep the pet from starting.
        pip_install flit_core && install_parts base || exit 1
        for stamp in "$venv"/.parts/*; do
            current "${stamp##*/}" || install_parts "${stamp##*/}" || say "carrying on without it."
        done
    fi
    current "$@" || install_parts "$@"
}

find_python() {
    trouble="Python 3.11 or newer is needed, and none was found. Install it (on Debian, Ubuntu or Raspberry Pi OS:"
    trouble="$trouble sudo apt install python3 python3-venv, on a release from 2023 or later), and try again."
    for name in python3 python3.14 python3.13 python3.12 python3.11; do
        # By its real path, so that a system upgrade breaks the link instead of changing what is behind it.
        python=$("$name" -I -c 'import os, sys
assert sys.version_info >= (3, 11)
print(os.path.realpath(sys.executable))' 2>/dev/null) || continue
        "$python" -I -c 'import ensurepip, venv' 2>/dev/null && return
        trouble="$python has no venv module. Install it (on Debian, Ubuntu or Raspberry Pi OS:"
        trouble="$trouble sudo apt install ${python##*/}-venv), and try again."
    done
    refuse "$trouble"
}

# The lock belongs to descriptor 9, so it lasts until this shell and any pip that it started have ended.
lock() {
    exec 9>"$venv/.lock"
    "$python" -I -c 'import fcntl
try:
    fcntl.flock(9, fcntl.LOCK_EX | fcntl.LOCK_NB)
except BlockingIOError:
    print("shelldon: waiting for another set-up to finish.", flush=True)
    fcntl.flock(9, fcntl.LOCK_EX)'
}

create() {
    find_python
    say "making $venv"
    rm -rf "$venv/.checkout" "${venv:?}/bin" "${venv:?}/lib" "${venv:?}/lib64" "$venv/include"
    for stamp in "$venv"/.parts/*; do # The names stay, so that the same extras come back.
        [ ! -f "$stamp" ] || : >"$stamp"
    done
    "$python" -I -m venv "$venv" || refuse "$venv could not be made. Mend what is reported above, and try again."
    share_lgpio
    printf '%s\n' "$root" >"$venv/.checkout"
}

# lgpio, which drives a Pi's pins, comes from apt. Only a system that has it gets its packages shared.
share_lgpio() {
    if has_lgpio "$(readlink -f "$venv/bin/python")"; then
        sed -i 's/^\(include-system-site-packages\) *=.*/\1 = true/' "$venv/pyvenv.cfg"
    fi
}

# Importing it would leave a pipe in the working directory.
has_lgpio() { "$1" -I -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("lgpio"))'; }

# extras_of PYPROJECT... -- NAME...: those names that the files declare as extras, joined by commas.
extras_of() {
    declared=
    while [ "$1" != -- ]; do
        declared="$declared $(sed -n '/^\[project.optional-dependencies]/,/^\[/s/^\([a-z0-9-]*\) *=.*/\1/p' "$1")"
        shift
    done
    shift
    found=
    for extra in $declared; do
        case " $* " in *" $extra "*) found=${found:+$found,}$extra ;; esac
    done
    printf '%s' "$found"
}

install_parts() {
    parts=$*
    say "installing $parts, which is needed only once."
    if [ "$parts" = base ]; then set -- --prefer-binary; else set -- --only-binary :all:; fi
    case " $parts " in *" test-tools "*) set -- "$@" -r scripts/test-tools.txt ;; esac
    case " $parts " in *" waveshare "*)
        prepare_to_compile || return
        set -- "$@" --no-binary "$compiled" ;;
    esac
    # Every package is given by path each time, so that pip never looks for one of them in an index.
    for project in packages/*/pyproject.toml; do
        extras=$(extras_of "$project" -- "$parts")
        set -- "$@" -e "./${project%/*}${extras:+[$extras]}"
    done
    pip_install --no-build-isolation --no-compile "$@" || return
    # Unlike pip, this uses every core and covers editable packages. What it cannot compile, nobody imports.
    if [ -w /dev/shm ]; then workers=0; else workers=1; fi # Its workers share a semaphore there.
    "$venv/bin/python" -I -m compileall -qq -j "$workers" "$venv/lib" packages/*/src || :
    for part in $parts; do
        printf '%s\n' "$fingerprint" >"$venv/.parts/$part"
    done
}

prepare_to_compile() {
    "$venv/bin/python" -I -c 'import os, shutil, sys, sysconfig
compiler = (os.environ.get("CC") or sysconfig.get_config_var("CC")).split()[0]
sys.exit(not (shutil.which(compiler) and os.path.exists(sysconfig.get_path("include") + "/Python.h")))' || {
        say "waveshare needs a C compiler and Python's headers. Install them (on Debian, Ubuntu or" \
            "Raspberry Pi OS: sudo apt install gcc python3-dev), and try again."
        return 1
    }
    pip_install 'setuptools>=70.1' # The first that builds a wheel unaided.
}

pip_install() {
    # If pip is cut short the mark stays away, and the next run starts afresh.
    rm "$venv/.checkout"
    status=0
    "$venv/bin/python" -I -m pip install -qq --no-input --no-user --disable-pip-version-check \
        --retries 2 -c constraints.txt "$@" || status=$?
    [ "$status" -lt 128 ] || refuse "the install was killed, perhaps for lack of memory. Try again."
    printf '%s\n' "$root" >"$venv/.checkout"
    [ "$status" = 0 ] || say "the install failed, for the reason above. It needs the network, free disk space" \
        "and, for an extra, a system that it has wheels for (64-bit x86 or ARM). Mend that, and try again."
    return "$status"
}
