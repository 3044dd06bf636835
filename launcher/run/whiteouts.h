/*
 * To overlayfs an overlay file is a lower layer, so each removal in it leaves a whiteout. Where
 * that hides nothing of the image, Apptainer with :ro would list it as a broken file.
 */
#pragma once

#include "runtime/plan/plan.h"

/* Writes the workspace's WORKSPACE_NOT_IN_IMAGE. After a failure, all whiteouts are stored. */
void whiteouts_note_needless(const struct plan *plan, const char *workspace);
