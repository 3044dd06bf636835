/* Makes the OCI config of an exported image. It holds nothing that differs between two exports. */
#pragma once

#include "images/export/blob.h"
#include "images/index/record.h"

/*
 * Returns a config with the record's variables, command and labels. It continues the layers and the
 * history of base, which is a config or NULL.
 */
json_t *config_begin(const struct image_record *record, const json_t *base);
/* Adds an entry to the history. layer is NULL for a step that changed no file. */
void config_add_step(json_t *config, const char *created_by, const struct layer_blob *layer);
