/* Uses an existing directory as a version's data, without copying it. */
#pragma once

#include "images/datasets/manifest_builder.h"

/* Builds the manifest and changes nothing. Fails unless the user can make every file read-only. */
int dataset_adopt(struct manifest_builder *builder, struct error *err);
