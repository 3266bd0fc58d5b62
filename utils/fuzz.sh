#!/usr/bin/env bash
# Fuzzes the readers with libFuzzer, AddressSanitizer and UBSan, one at a time.
# Usage: utils/fuzz.sh [TARGET...] [-LIBFUZZER_FLAG=VALUE...]
# Each runs for 15 minutes, or -max_total_time=SECONDS, and stops at a finding.
# Corpora and findings stay in build-fuzz/corpus and build-fuzz/findings.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

targets=() flags=()
for argument; do
  if [[ $argument == -* ]]; then flags+=("$argument"); else targets+=("$argument"); fi
done
((${#targets[@]})) || targets=(npy artifact checkpoint tfjs graphdef onnx)

debian_packages=(libclang-rt-22-dev)
install_debian_packages

out=$root/build-fuzz
configure_with_clang "$out" -DPLUMB_FUZZ=ON
build_in "$out" "${targets[@]/#/fuzz-}"

# The graphs that the tests build reach every handler, and so make good seeds.
if [[ ${targets[*]} == *graphdef* && ! -e $out/graphs ]]; then
  build
  "$root/.venv/bin/python" -m pytest --quiet --basetemp="$out/graphs" \
    "$root/test/Import/TensorFlow"
fi

mkdir -p "$out/findings"
export ASAN_SYMBOLIZER_PATH=/usr/lib/llvm-22/bin/llvm-symbolizer
export UBSAN_OPTIONS=print_stacktrace=1
# Every input is written to a file, which is far quicker in memory.
export TMPDIR=/dev/shm
for target in "${targets[@]}"; do
  say "fuzzing $target"
  "$root/.venv/bin/python" "$root/test/Fuzz/seeds.py" "$target" \
    "$out/corpus/$target" "$out/graphs"
  "$out/test/Fuzz/fuzz-$target" -max_total_time=900 -timeout=20 -max_len=16384 \
    -mutate_depth=2 -entropic_scale_per_exec_time=1 \
    -print_final_stats=1 -artifact_prefix="$out/findings/$target-" \
    "${flags[@]}" "$out/corpus/$target"
done
