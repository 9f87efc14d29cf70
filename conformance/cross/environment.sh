# shellcheck shell=bash
# Sourced in the project's root, with `triple` set. Installs what builds for that and emulates it.

source conformance/cross/toolchain.sh
built=$(realpath -m "${CARGO_TARGET_DIR:-target}/$triple/debug")
tools=$(dirname "$built")/tools
mkdir -p "$tools"
source "conformance/cross/$triple.sh"
export "${cargo_target}_RUNNER=$runner"
