.PHONY: build dist demo test test-slurm lint packages

TARGET := $(or $(CARGO_TARGET_DIR),target)

build: packages
	cargo build --release --locked

dist: build
	scripts/package "$(TARGET)/release/forebode" "$(TARGET)/dist"

# The example has harmful races, which is exit status 1.
demo: build
	"$(TARGET)/release/forebode" check programs/blame/pool_shutdown.c; test $$? -eq 1

test:
	@scripts/install-packages catch2 cmake doctest-dev gdb libclang-rt-22-dev libgtest-dev meson
	@command -v "$${FOREBODE_CHROMIUM:-chromium}" >/dev/null || scripts/install-packages chromium
	@command -v npm >/dev/null || scripts/install-packages npm
	cargo test --workspace --locked

# On the executable that `make test` builds.
test-slurm:
	@scripts/install-packages munge slurm-client slurmctld slurmd
	cargo test --workspace --locked --no-run --quiet
	scripts/test-slurm "$(TARGET)/debug/forebode"

lint: packages
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cd fuzz && cargo fmt --check && cargo clippy --all-targets --locked -- -D warnings

packages:
	@scripts/install-packages
