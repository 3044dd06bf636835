/*
 * A file that berth writes into a library or a module directory must be usable by everyone who can
 * use that directory, whatever the writer's umask. The umask still applies in the user's home and
 * in world-writable directories.
 */
#pragma once

/* Gives a new file or directory below place the group and the permissions of place. */
void share_like(const char *place, const char *path);
/* Works like mkdir -p, and calls share_like for each new directory. Failure is in errno. */
int share_directories(const char *place, const char *path);
