/* Makes bind mounts between open descriptors. Failures are reported in errno. */
#pragma once

/* Includes the mounts below source, because a user namespace may not leave them out. */
int bind_tree(int source, int target);

/* Makes the mount at fd and all mounts below it read-only. Later host mounts do not propagate. */
int bind_make_read_only(int fd);
