/* Derives an Apptainer image's environment and command from its /.singularity.d scripts. */
#pragma once

#include "images/index/record.h"
#include "images/squashfs/reader.h"

/* Returns whether an OCI config's NAME=VALUE is left out of the scripts, staying in the config. */
bool scripts_cannot_carry(const char *assignment);

/*
 * Both fill in the record's env, entrypoint, cmd and labels, which stay empty if there are no
 * scripts. The record's config is replaced only if the image holds a config.
 */
void scripts_describe_directory(int root, struct image_record *record);
int scripts_describe_squashfs(struct squashfs *image, struct image_record *record,
			      struct error *err);
