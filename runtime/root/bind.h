/* Bind mounts between open descriptors. Failures are in errno. */
#pragma once

/* With the mounts below source: a user namespace may not leave them out. */
int bind_tree(int source, int target);

/* For the mount that fd is the top of, and all below. Nothing is mounted there later. */
int bind_make_read_only(int fd);
