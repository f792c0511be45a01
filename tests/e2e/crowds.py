"""Simulated nights with more findings and hosts than a report can hold."""
from pathlib import Path

from harness import run
from scenes import Program, Scene


def crowded_program(folder: Path, variables: int) -> Program:
    """The shop, with so many more variables, each in a cache line of its own."""
    source = folder / "crowd.s"
    source.write_text('.section .note.GNU-stack,"",%progbits\n.bss\n' + "".join(
        f".balign 128\n.globl crowd_{n}\n.type crowd_{n},%object\n.size crowd_{n},64\ncrowd_{n}: .zero 64\n"
        for n in range(variables)))
    run("gcc", "-c", "-o", folder / "crowd.o", source)
    return Program(folder, "-g", folder / "crowd.o")


def crowded_scene(program: Program, day: int, sharing: int, minor: int) -> Scene:
    scene = Scene(program, "crowded", day=day)
    for number in range(sharing):
        for thread in range(2):
            scene.use(thread, f"crowd_{number}", 8 * thread, 6, 6, weight=2000)
    for number in range(sharing, sharing + minor):
        scene.use(0, f"crowd_{number}", loads=1)
    return scene
