#!/usr/bin/env bash
# Records the output of the examples into logs/, which `racedesk serve --demo` embeds.
# Needs go, make, g++, clang++ (or CLANGXX) with llvm-symbolizer, and cargo.
set -euo pipefail

demo=$(cd "$(dirname "$0")" && pwd)
work=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$work"' EXIT
clangxx=${CLANGXX:-$(command -v clang++-19 || command -v clang++)}
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$work/shop/target}
unset GORACE TSAN_OPTIONS

# neutral replaces this machine's folders with those of an ordinary CI job.
neutral() {
	sed -E \
		-e "s|$CARGO_TARGET_DIR|target|g" \
		-e "s|$work|/build|g" \
		-e "s|$(go env GOROOT)|/usr/local/go|g" \
		-e "s|${CARGO_HOME:-$HOME/.cargo}/registry/src/[^/]+|/usr/local/cargo/registry/src/registry|g" \
		-e "s|${RUSTUP_HOME:-$HOME/.rustup}|/usr/local/rustup|g"
}

# record LOG EXAMPLE EXPECTED COMMAND... keeps what COMMAND prints in a copy of the example.
record() {
	local log=$1 example=$2 expected=$3
	shift 3
	rm -rf "$work/shop"
	cp -R "$demo/../../examples/$example" "$work/shop"
	(cd "$work/shop" && "$@" 2>&1 || true) | neutral >"$work/$log"
	if ! grep -q "$expected" "$work/$log"; then
		cat "$work/$log" >&2
		echo "$log: the output lacks \"$expected\"" >&2
		exit 1
	fi
	mv "$work/$log" "$demo/logs/$log"
}

loom=(env RUSTFLAGS="--cfg loom" LOOM_LOCATION=1 RUST_BACKTRACE=1 cargo test --test model)

record go-racy.log go/racy "DATA RACE" go test -race -count=1 ./...
record go-inventory.log go/racy "DATA RACE" go test -race -count=1 -v ./inventory
record go-repaired.log go/repaired "^ok" go test -race -count=1 -v ./...
record gcc-racy.log cpp/racy "lock-order-inversion" env TSAN_OPTIONS=second_deadlock_stack=1 make CXX=g++
record clang-racy.log cpp/racy "lock-order-inversion" env TSAN_OPTIONS=second_deadlock_stack=1 make CXX="$(basename "$clangxx")"
record loom-racy.log loom/racy "Causality violation" "${loom[@]}"
