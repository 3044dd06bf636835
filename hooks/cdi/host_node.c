#include "hooks/cdi/host_node.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "hooks/shared/nodes.h"
#include "runtime/base/text.h"

struct host_node {
	const char *path;
	bool is_block;
	dev_t numbers;
};

static const char *node_with_numbers(bool is_block, uint64_t major_number, uint64_t minor_number)
{
	static struct LIST_OF(struct host_node) nodes;
	struct stat status;

	if (!nodes.count) {
		struct words paths = paths_matching("/dev/{*,*/*}");

		list_each (path, &paths)
			if (lstat(*path, &status) == 0 &&
			    (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)))
				list_add(&nodes,
					 { *path, S_ISBLK(status.st_mode), status.st_rdev });
	}
	list_each (node, &nodes)
		if (node->is_block == is_block && major(node->numbers) == major_number &&
		    minor(node->numbers) == minor_number)
			return node->path;
	return NULL;
}

const char *host_node_of(const json_t *item)
{
	const char *path = json_text_at(item, "path"), *type = json_text_at(item, "type");
	const char *found = json_text_at(item, "hostPath");

	/* A runtime with root would mknod these numbers. A user can only bind an existing node. */
	if (!found && path && type && text_matches(type, "[bcu]") && json_count_at(item, "major") &&
	    access(path, F_OK) < 0)
		found = node_with_numbers(equal(type, "b"), json_count_at(item, "major"),
					  json_count_at(item, "minor"));
	return found && path ? found : path;
}
