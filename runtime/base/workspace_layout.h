/* The entries of a workspace, which holds the changes to a root until they are saved. */
#pragma once

#define WORKSPACE_UPPER "upper"
#define WORKSPACE_WORK "work"
/* Exists if the upper directory is a full copy of the root instead of an overlay layer. */
#define WORKSPACE_COPIED "copied"
/*
 * Lists the paths that berth added: each is a letter, the path without its first slash, and a NUL.
 */
#define WORKSPACE_INJECTED "injected"
/* Exists if a job could not see the image's owners, so that its files do not carry them. */
#define WORKSPACE_NO_OWNERS "no-owners"
/* The table of owner_table.h. It exists if the file system has no user attributes. */
#define WORKSPACE_OWNERS "owners"
/* Describes what berth has put in the upper directory; see images/sources/unchanged.h. */
#define WORKSPACE_UNCHANGED "unchanged"
/* Lists the removed paths that only the overlay file had. */
#define WORKSPACE_NOT_IN_IMAGE "not-in-image"
#define WORKSPACE_RECORD "save.json"

/* Starts the name of what the emulator prepares before it moves it into place. */
#define UNFINISHED_MOVE ".berth-rename-"

enum { INJECTED_FILE = 'f', INJECTED_LINK = 'l', INJECTED_MOUNT = 'm' };

/* The mode of a directory that berth creates above a mount point, so that stray writes fail. */
enum { PLACEHOLDER_MODE = 0555 };
