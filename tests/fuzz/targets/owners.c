/* A sandbox's list of owners. */
#include "runtime/base/owner_list.h"
#include "runtime/base/path.h"
#include "tests/fuzz/harness.h"

void fuzz(struct bytes input)
{
	int here = open(".", O_LIST);
	struct owner_list list, again;
	struct error err;

	if (owner_list_read(here, input_file("list", input), &list, &err) < 0)
		return;
	assert(owner_list_write(here, "again", &list) == 0);
	assert(owner_list_read(here, "again", &again, &err) == 0 && again.count == list.count);
	list_each (entry, &list)
		assert(equal(path_normal("/", entry->path) + 1, entry->path) &&
		       owner_list_find(&again, entry->path));
}
