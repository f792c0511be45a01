/* Builds an image from the ELF files of a program, library, kernel or module. */
#ifndef COLLECTOR_SYMBOLS_ELF_IMAGE_H
#define COLLECTOR_SYMBOLS_ELF_IMAGE_H

#include "collector/symbols/image_parts.h"

/*
 * Takes the files, which must not be none, and leaves the set empty. The caller owns the image.
 * What is malformed in them is passed over; this fails only when memory runs out.
 */
MUST_CHECK bool elf_image_build(struct elf_set *files, bool demangles, struct image **image,
                                struct error *error);

#endif
