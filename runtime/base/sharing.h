/*
 * What berth writes into a library or a directory of modules has to serve all whom that directory
 * serves, whatever the writer's umask. In the user's home, and where all may write, the umask
 * counts.
 */
#pragma once

/* Gives a file or directory that was just made in place, or below it, the group and modes of place.
 */
void share_like(const char *place, const char *path);
/* mkdir -p for a path below place, with that done to each new directory. Failure is in errno. */
int share_directories(const char *place, const char *path);
