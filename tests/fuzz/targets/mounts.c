/* The kernel's table of mounts, in which any user can choose names. */
#include "runtime/host/mount_table.h"
#include "tests/fuzz/harness.h"

void fuzz(struct bytes input)
{
	struct mount_table mounts = { 0 };

	mount_table_parse(text_span(input.data, input.size), "/", "*", &mounts);
	list_each (mount, &mounts)
		mount_has_option(mount, "memory");
}
