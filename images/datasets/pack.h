/* Stores a version's data as one read-only squashfs. */
#pragma once

#include "images/datasets/manifest_builder.h"

/* Writes the source as one squashfs into data. */
int dataset_pack(struct manifest_builder *builder, int staging, int data, struct error *err);
