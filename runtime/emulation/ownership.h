/*
 * Decides whom a file seems to belong to. Owners are recorded only on the job's own mounts, such as
 * its root and its /tmp. The user's files on the host are never marked, and seem to belong to
 * whoever asks.
 */
#pragma once

#include "runtime/base/memory.h"
#include "runtime/base/owner.h"
#include "runtime/emulation/lookup.h"

/* Call this once, with the mount points of the job's own mounts other than the root. */
void ownership_start(const struct words *own_mounts);

bool file_is_the_jobs(const struct file *file);
struct owner ownership_of(const struct call *call, const struct file *file);
/* Returns 0 or a negated errno. It is no failure if the file system cannot record the owner. */
long ownership_record(int directory, const char *name, mode_t mode, const struct owner *owner);
