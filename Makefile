.PHONY: build demo test lint packages

build: packages
	cargo build --release --locked

# The example has harmful races, which is exit status 1.
demo: build
	target/release/forebode check programs/blame/pool_shutdown.c; test $$? -eq 1

test:
	@scripts/install-packages cmake gdb libclang-rt-22-dev
	cargo test --workspace --locked

lint: packages
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings

packages:
	@scripts/install-packages
