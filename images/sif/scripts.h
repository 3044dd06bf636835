/* An Apptainer image's environment and command are what its /.singularity.d scripts say. */
#pragma once

#include "images/index/record.h"
#include "images/squashfs/reader.h"

/* Whether an OCI config's NAME=VALUE is kept from the scripts, and only the config carries it. */
bool scripts_cannot_carry(const char *assignment);

/*
 * Both fill in the record's env, entrypoint, cmd and labels; with no scripts they stay empty.
 * Its config is replaced only if the image holds one.
 */
void scripts_describe_directory(int root, struct image_record *record);
int scripts_describe_squashfs(struct squashfs *image, struct image_record *record,
			      struct error *err);
