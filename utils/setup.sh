# shellcheck shell=bash
# Shared by run.sh, test.sh and lint.sh, which source it. Installs what is
# missing, and defines `root`, `say`, `configure` and `build`. Writes only to stderr.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)

debian_packages=(
  ca-certificates ccache clang-22 clang-format-22 clang-tidy-22 git libc6-dev
  libclang-22-dev libcli11-dev libgmock-dev libgtest-dev libisal-dev libleveldb-dev
  liblld-22-dev libmlir-22-dev libprotobuf-dev libvulkan-dev libxxhash-dev
  libzip-dev libzstd-dev lld-22 llvm-22-dev llvm-22-tools make
  mesa-vulkan-drivers mlir-22-tools ninja-build nlohmann-json3-dev pkg-config
  protobuf-compiler python3-dev python3-venv spirv-tools
  vulkan-validationlayers zlib1g-dev
)

say() { echo "plumb: $*" >&2; }

install_debian_packages() {
  if ! command -v apt-get >/dev/null; then
    [[ -e $root/build/build.ninja ]] ||
      say "without apt, install the equivalents of: ${debian_packages[*]}"
    return
  fi
  local missing sudo=()
  mapfile -t missing < <(
    dpkg-query -W -f '${db:Status-Status} ${Package}\n' \
      "${debian_packages[@]}" 2>/dev/null | sed -n 's/^installed //p' |
      grep -vxFf - <(printf '%s\n' "${debian_packages[@]}")
  )
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  say "installing Debian packages: ${missing[*]}"
  if ! { "${sudo[@]}" apt-get update -qq &&
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq \
      --no-install-recommends "${missing[@]}"; } >&2 </dev/null; then
    say "error: install these packages and try again: ${missing[*]}"
    exit 1
  fi
}

# Debian 12's own are older; conda-forge has both.
require_tools() {
  local gcc cmake
  gcc=$(g++ -dumpversion 2>/dev/null) || gcc=0
  cmake=$(cmake --version 2>/dev/null | sed -n 's/^cmake version //p') || cmake=0
  if ! printf '%s\n' 16 "$gcc" | sort -CV ||
    ! printf '%s\n' 4.4 "$cmake" | sort -CV; then
    say "error: put GCC 16 and CMake 4.4, or later ones, first on PATH"
    exit 1
  fi
}

install_python_packages() {
  local venv=$root/.venv wanted=$root/utils/requirements.txt
  cmp -s "$wanted" "$venv/requirements.txt" && return
  say "installing Python packages into $venv"
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet -r "$wanted" >&2
  # Relative to site-packages, so that the checkout can move.
  local packages=("$venv"/lib/python3*/site-packages)
  echo ../../../../build/python >"${packages[0]}/plumb.pth"
  cp "$wanted" "$venv/requirements.txt"
}

# configure FOLDER [CMAKE_FLAG...]: with the compilers that CC and CXX name, or GCC.
configure() {
  [[ -e $1/build.ninja || -e $1/Makefile ]] && return
  say "configuring $1"
  CC=${CC:-gcc} CXX=${CXX:-g++} cmake -S "$root" -B "$@" -G Ninja \
    --log-level=WARNING -DPython_EXECUTABLE="$root/.venv/bin/python" >&2
}

# clang-tidy reads no configuration file of clang's, so GCC's library is named.
configure_with_clang() {
  CC=clang-22 CXX=clang++-22 configure "$@" \
    -DCMAKE_CXX_FLAGS=--gcc-install-dir="$(dirname "$(g++ -print-libgcc-file-name)")"
}

# build_in FOLDER [TARGET...]: silent when there is nothing to do.
build_in() {
  (
    flock 9
    cmake --build "$1" --parallel "$(nproc)" ${2:+--target "${@:2}"} |
      sed -u '/^ninja: no work to do/d' >&2
  ) 9<"$1"
}

build() { build_in "$root/build" "$@"; }

# The lock makes it safe to start several commands at once.
(
  flock 9
  require_tools
  install_debian_packages
  install_python_packages
  configure "$root/build"
) 9<"$root/utils/setup.sh"
