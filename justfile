# List the commands
default:
    @just --list

# Open the explorer on the built-in example
demo:
    cargo run -- demo

# Run the tests that need only Rust and git
test *names:
    cargo test {{names}}

# Format and lint the Rust and the Python
lint:
    cargo fmt
    cargo clippy --all-targets -- -D warnings
    ruff format
    ruff check

# Run every check that a change must pass
ci:
    .ci/run

# Measure overlens beside kustomize
bench:
    cargo build --profile dist
    benches/compare.py

# Take the pictures of the docs again
screenshots:
    screenshots/make

# Check the licences and advisories of the dependencies
deny:
    cargo deny check
