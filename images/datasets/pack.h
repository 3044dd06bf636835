/* Stores a version's data as one read-only squashfs. */
#pragma once

#include "images/datasets/manifest_builder.h"

/* Writes the source as one squashfs into data. */
int dataset_pack(struct census *census, int draft, int data, struct error *err);
