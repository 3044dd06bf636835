/*
 * Remembers the owners of files that have not changed lately. Compilers and interpreters examine
 * the same files again and again, and reading an attribute from a mounted image takes a request to
 * berth-mount each time. Recording an owner changes a file's ctime, which is part of the key.
 */
#pragma once

#include "runtime/base/owner.h"
#include "runtime/emulation/lookup.h"

/* Works like owner_read. */
struct owner owner_cache_read(const struct file *file);
