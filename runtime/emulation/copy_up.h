/* Moves a whole directory into the upper layer of an overlay, where it can be renamed. */
#pragma once

/*
 * Replaces the directory with a new one that has the same contents, modes, times and attributes.
 * The directory is unchanged if the new one cannot be made. Failures are reported in errno, which
 * is EXDEV if there is a mount below the directory.
 */
int copy_up_directory(int parent, const char *name);
