/*
 * The uids and gids of a squashfs that berth writes. Its id table is all zeros, because Apptainer
 * cannot unpack a file of another owner without root. The true ids precede the inode table.
 */
#pragma once

#include "images/layers/merge.h"

/* Ids are searched one by one, so an image's further ids become root. */
enum { OWNER_IDS_MAX = 1000 };

struct owner_ids {
	uint32_t ids[OWNER_IDS_MAX]; /* the first is 0 */
	uint16_t count;
};

struct owner_ids owner_ids_of_tree(const struct node *root, bool with_devices);
uint16_t owner_ids_find(const struct owner_ids *ids, uint32_t id);
