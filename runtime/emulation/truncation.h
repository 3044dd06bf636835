/*
 * Under --root, a file that is open when it is linked keeps two inode numbers; see link_call.h. A
 * program that copies it onto its other name would empty it, so the emulator refuses that.
 */
#pragma once

#include "runtime/emulation/lookup.h"

/* Returns whether the caller has the file open for reading under its other inode number. */
bool truncation_would_empty_source(const struct call *call, const struct file *file);
/* The filter hands over only a call for the length 0. */
long emulate_ftruncate(const struct call *call);
