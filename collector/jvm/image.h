/* A JVM's code as an image, which is then named, decoded and analysed like that of an ELF file. */
#ifndef COLLECTOR_JVM_IMAGE_H
#define COLLECTOR_JVM_IMAGE_H

#include "collector/jvm/snapshot.h"
#include "collector/symbols/image_parts.h"

/* The caller owns each image. These fail only when memory runs out. */

/* One method, whose name and bytes it borrows. */
MUST_CHECK bool jvm_image_of_code(const struct jvm_code *code, uint16_t elf_machine,
                                  struct image **image, struct error *error);

/* `listed` is the process's JIT map or NULL. It is borrowed, and names what was not captured. */
MUST_CHECK bool jvm_image_read(struct cursor compressed_snapshot, const struct image *listed,
                               uint16_t elf_machine, struct image **image, struct error *error);

/* For the name of a class or of a method: whether it is the JDK's. */
bool jvm_image_is_library_name(const char *name);

/* Of the code in a captured image, only a compiled method outside the JDK is the program's own. */
bool jvm_image_is_own_code(const struct image *image, uint64_t address);

/* The size of the stack frame at an address, with the return address; 0 if it is not known. */
uint32_t jvm_image_frame_bytes(const struct image *image, uint64_t address);

#endif
