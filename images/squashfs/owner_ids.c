#include "images/squashfs/owner_ids.h"

uint16_t owner_ids_find(const struct owner_ids *ids, uint32_t id)
{
	for (uint16_t index = 0; index < ids->count; index++)
		if (ids->ids[index] == id)
			return index;
	return 0;
}

static void add(struct owner_ids *ids, uint32_t id)
{
	if (id && ids->count < OWNER_IDS_MAX && !owner_ids_find(ids, id))
		ids->ids[ids->count++] = id;
}

static void add_below(struct owner_ids *ids, const struct node *directory, bool with_devices)
{
	node_each_child (child, directory) {
		if (child->attributes.kind == ENTRY_DEVICE && !with_devices)
			continue;
		add(ids, child->attributes.uid);
		add(ids, child->attributes.gid);
		add_below(ids, child, with_devices);
	}
}

struct owner_ids owner_ids_of_tree(const struct node *root, bool with_devices)
{
	struct owner_ids ids = { .count = 1 };

	add_below(&ids, root, with_devices);
	return ids;
}
