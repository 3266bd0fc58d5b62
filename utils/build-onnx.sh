#!/usr/bin/env bash
# Builds the ONNX C++ library into PREFIX, unless it is already there.
# Usage: utils/build-onnx.sh PREFIX
# The source comes from ONNX's Python package, because Debian's is too old.
set -euo pipefail

version=1.24.0
sha256=71c1e22aaca5228f64475bdc6b0ae95b71156967fcc0a0792df23ec186d46350

mkdir -p "$1"
prefix=$(cd "$1" && pwd -P)
stamp=$prefix/onnx-$version.stamp
exec 9>"$prefix/lock"
flock 9
[[ -e $stamp ]] && exit 0

echo "plumb: building ONNX $version into $prefix (once, about two minutes)" >&2
work=$(mktemp -d)
finish() {
  local status=$?
  ((status == 0)) || tail -n 40 "$work/log" >&2
  rm -rf "$work"
}
trap finish EXIT

{
  python3 -m venv "$work/venv"
  PATH=$work/venv/bin:$PATH
  echo "onnx==$version --hash=sha256:$sha256" >"$work/source.txt"
  pip download --no-deps --no-binary onnx -r "$work/source.txt" -d "$work"
  tar -xzf "$work/onnx-$version.tar.gz" -C "$work"

  # Nearly all of ONNX is tables of schemas, which gain nothing from -O2.
  cmake -S "$work/onnx-$version" -B "$work/build" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE="-O1 -DNDEBUG" \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DONNX_ML=ON \
    -DONNX_USE_PROTOBUF_SHARED_LIBS=ON -DONNX_GEN_PB_TYPE_STUBS=OFF \
    -DONNX_USE_UNITY_BUILD=ON
  cmake --build "$work/build" --target install --parallel "$(nproc)"
} >"$work/log" 2>&1
touch "$stamp"
