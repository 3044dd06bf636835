/*
 * Holds the attributes of owner.h for a file system that has no user attributes, such as a tmpfs
 * before Linux 6.6, or NFS 3. The table is a directory on that file system, with a small file for
 * each attribute of each inode. A process uses one table at a time.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Starts to use the table at path. If there is none, the process goes without one. */
void owner_table_open(const char *path);
/*
 * Lists the entries once, so that a file without one costs no request to a file server. Later
 * entries are not seen. Returns the number of entries, or -1.
 */
ssize_t owner_table_preload(void);
void owner_table_close(void);
/* Moves the table's descriptor to fd, for a process that then closes all higher ones. */
void owner_table_renumber(int fd);

/* Returns whether a table is open, and the path lies on its file system. */
bool owner_table_covers(const char *path);
/* These work like lgetxattr and lsetxattr. They fail with ENOTSUP on any other file system. */
ssize_t owner_table_get(int directory, const char *name, const char *attribute, void *value,
			size_t size);
int owner_table_set(int directory, const char *name, const char *attribute, const void *value,
		    size_t size);
