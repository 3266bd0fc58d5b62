#!/usr/bin/env bash
# Checks formatting, lint and types.
# Usage: utils/lint.sh [FILE...]    (default: every file that git knows)
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

if (($#)); then
  mapfile -t files < <(realpath --relative-to="$root" -- "$@")
else
  mapfile -t files < <(git -C "$root" ls-files --cached --others --exclude-standard)
fi
cd "$root"
status=0

# check PATTERN COMMAND...: runs COMMAND on the files that match PATTERN.
check() {
  local matches
  mapfile -t matches < <(printf '%s\n' "${files[@]}" | grep -E "$1")
  ((${#matches[@]})) || return 0
  say "$2 on ${#matches[@]} files"
  "${@:2}" "${matches[@]}" || status=1
}

# Headers are checked through the files that include them. The precompiled one
# must be clang's own, so this has a build folder to itself.
clang-tidy() {
  configure_with_clang "$root/build-lint"
  build_in "$root/build-lint" PlumbTableGen PlumbPCH PlumbTidy PlumbTensorFlowProto
  printf '%s\0' "$@" |
    xargs -0 -n 1 -P "$(nproc)" clang-tidy-22 -p build-lint --quiet \
      --load build-lint/lib/PlumbTidy.so
}

PATH=$root/.venv/bin:$PATH
check '\.(c|cpp|h)$' clang-format-22 --dry-run --Werror
check '\.pyi?$' ruff check --quiet
check '\.pyi?$' ruff format --check --quiet
check '^python/.*\.pyi?$' mypy
check '^utils/.*\.py$' mypy
check '\.(c|cpp)$' clang-tidy
exit $status
