/* The parts of a workspace: the changes to a root that are to be saved. */
#pragma once

#define WORKSPACE_UPPER "upper"
#define WORKSPACE_WORK "work"
/* There if the upper is a whole copy of the root, and not an overlay's layer. */
#define WORKSPACE_COPIED "copied"
/* What is berth's: for each path a letter, the path without its first slash, and a NUL. */
#define WORKSPACE_INJECTED "injected"
#define WORKSPACE_RECORD "save.json"

enum { INJECTED_FILE = 'f', INJECTED_LINK = 'l', INJECTED_MOUNT = 'm' };

/* Of a directory that berth has made on the way to a mount. A stray write there fails at once. */
enum { PLACEHOLDER_MODE = 0555 };
