"""An exported name says which module it is from."""
import re

import pytest

from harness import BUILD, ROOT, run

COMPONENTS = ["common", "collector", "aggregator", "reporter", "demo", "cli"]
FROM_THE_C_LIBRARY = {"malloc", "calloc", "realloc"}


def prefixes_of(name, source):
    """The names of its file, its folder, and the header that declares it, and that header's types."""
    prefixes = {source.stem, source.parent.name}
    for header in source.parent.glob("*.h"):
        text = header.read_text()
        if name in text and re.search(rf"\b{name}\b", text):
            prefixes |= {header.stem, *re.findall(r"^(?:struct|enum) (\w+)(?: {|;)", text, re.M),
                         *re.findall(r"^typedef .* (\w+);", text, re.M)}
    singular = {re.sub("s$", "", prefix) for prefix in prefixes}
    return prefixes | singular | {re.sub("y$", "ie", prefix) + "s" for prefix in singular}


@pytest.mark.parametrize("component", COMPONENTS)
def test_every_exported_name_starts_with_its_module(component):
    exported = []
    for source in (ROOT / component).rglob("*.c"):
        compiled = BUILD / component / f"CMakeFiles/{component}.dir" / f"{source.relative_to(ROOT / component)}.o"
        if compiled.exists():
            listing = run("nm", "--extern-only", "--defined-only", "--just-symbols", compiled).stdout
            exported += [(name, source) for name in listing.split() if not name.startswith("__")]
    assert len(exported) > 10
    assert not [f"{name} in {source.relative_to(ROOT)}" for name, source in exported
                if name not in FROM_THE_C_LIBRARY
                and not any(f"{name}_".startswith(f"{prefix}_") for prefix in prefixes_of(name, source))]
