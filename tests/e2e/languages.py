"""Builds the Go and Rust programs of tests/programs."""
import os

from harness import BUILD, ROOT, run
from naming_programs import require_program

GO_SOURCE = ROOT / "tests/programs/go/shop.go"
RUST_SOURCE = ROOT / "tests/programs/rust/shop.rs"


def build_go(path, *flags):
    """HITMAP_TEST_GO names another toolchain."""
    environment = {**os.environ, "GOCACHE": str(BUILD / "go-cache"), "CGO_ENABLED": "0"}
    run(require_program(os.environ.get("HITMAP_TEST_GO", "go")), "build", *flags, "-o", path, GO_SOURCE,
        env=environment)
    return path


def build_rust(path, *flags):
    run(require_program("rustc"), "--edition", "2021", "-O", "-g", *flags, "-o", path, RUST_SOURCE)
    return path


def line_of(source, text):
    (number,) = [number for number, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return f"{source.name}:{number}"
