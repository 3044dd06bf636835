/* What a step's job has changed, as a layer on the image that it ran in. */
#pragma once

#include "images/build/file_tree.h"
#include "images/layers/layer.h"

int workspace_layer(const char *workspace, struct file_tree *image, struct layer *layer,
		    struct error *err);
