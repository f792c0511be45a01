"""A program in a source folder, simulated samples of its memory, and hitmap's patch applied to it."""
import os
from types import SimpleNamespace

import perfdata
from binaries import Binary
from harness import BUILD, hitmap, hitmap_json, run
from own_code import Host

COMPILERS = {
    ".c": ["gcc", "-O2", "-g", "-Wall", "-Werror", "-Wl,--build-id"],
    ".cc": ["g++", "-O2", "-g", "-Wall", "-Werror", "-Wl,--build-id"],
    ".go": ["go", "build", "-ldflags=-B 0x1234"],
    ".rs": ["rustc", "--edition=2021", "-g", "-Dwarnings", "-Clink-arg=-Wl,--build-id", "--crate-name=app"],
}
ENVIRONMENT = {**os.environ, "GOCACHE": str(BUILD / "go-cache")}


class Project:
    """Its first file is the one that is compiled. Samples go to the static variable `data`, unless told."""

    def __init__(self, folder, files, *flags, compiler=None):
        self.folder, self.sources, self.flags, self.compiler = folder, folder / "src", flags, compiler
        for name, text in files.items():
            (self.sources / name).parent.mkdir(parents=True, exist_ok=True)
            (self.sources / name).write_bytes(text.encode())
        self.main = self.sources / next(iter(files))
        self.binary = Binary(self.build("app"))
        self.host = Host(SimpleNamespace(binary=self.binary), events=perfdata.memory_events())

    def build(self, name, *flags):
        compiler, *usual = COMPILERS[self.main.suffix]
        run(self.compiler or compiler, *usual, *self.flags, *flags, "-o", self.folder / name, self.main,
            env=ENVIRONMENT)
        return self.folder / name

    def at(self, name):
        return self.binary.at(name if name in self.binary.symbols else f"main.{name}")

    def write(self, thread, offset, place="data", code="main", loads=100, stores=100):
        start = self.at(place) if isinstance(place, str) else place
        self.host.use(thread, start + offset, self.at(code), loads=loads, stores=stores)
        return self

    def read(self, thread, offset, **more):
        return self.write(thread, offset, stores=0, **more)

    def recorded(self):
        self.recording = self.host.write(self.folder / "recordings")
        return self

    def fixes(self, *options):
        return hitmap_json("fix", self.recording, "--source-dir", self.sources, *options)["fixes"]

    def fix(self, *options):
        (fix,) = self.fixes(*options)
        return fix

    def apply(self, *options):
        """Returns the one fix, once its patch is in."""
        fix = self.fix(*options)
        patch = hitmap("fix", self.recording, "--source-dir", self.sources, "--format", "patch", *options,
                       errors=None).stdout
        assert patch and patch.decode() == fix["patch"], fix["reason"]
        run("patch", "-p1", "--fuzz=0", "--binary", cwd=self.sources, input=patch, errors=None)
        return fix

    def text(self):
        return self.main.read_bytes().decode()

    def confirm_layout(self, fix, type_name):
        """Has the C or C++ compiler check every offset, and the size."""
        checks = [f"__builtin_offsetof(T, {field['name']}) == {field['offset']}" for field in fix["layout"]
                  if field["name"] and not field["name"].startswith("bit")]
        checks.append(f"sizeof(T) == {fix['bytes_after']}")
        with self.main.open("a") as source:
            source.write(f"\ntypedef {type_name} T;\nextern char confirmed[{' && '.join(checks)} ? 1 : -1];\n")
        more = ["-fno-access-control", "-Wno-invalid-offsetof"] if self.main.suffix == ".cc" else []
        return self.build("patched", *more)


def offsets(fix):
    return {field["name"]: field["offset"] for field in fix["layout"]}
