/*
 * The layout of an overlay file. Its directory "upper" is a layer, which Apptainer writes either
 * with the kernel's overlayfs or with fuse-overlayfs. The two mark deletions in different ways.
 */
#pragma once

#include "runtime/base/file.h"

#define LAYOUT_UPPER "upper"
#define LAYOUT_WORK "work"
/* A file with this prefix hides the rest of its name in the layers below. */
#define WHITEOUT_PREFIX ".wh."
/* A directory that has this attribute, with the value y, hides its namesakes in those layers. */
#define OPAQUE_ATTRIBUTE "user.overlay.opaque"

/* Opens the layer. In a new file system, which has none, *upper is -1. */
int layout_open_upper(int root, int *upper, struct error *err);
/* Returns whether the open directory is marked as opaque, in any of the ways. */
bool layout_is_opaque(int directory);
/* Returns the name that an entry hides by its prefix, "" for another marker, or else NULL. */
const char *layout_hidden_name(const char *name);
