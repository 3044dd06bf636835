/* An Apptainer image's environment and command are what its /.singularity.d scripts say. */
#pragma once

#include "images/index/record.h"
#include "images/squashfs/reader.h"

/* Both fill in the record's env, entrypoint, cmd and labels; with no scripts they stay empty. */
void scripts_describe_directory(int root, struct image_record *record);
int scripts_describe_squashfs(struct squashfs *image, struct image_record *record,
			      struct error *err);
