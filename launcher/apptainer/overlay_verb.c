/* Apptainer's overlay create. */
#include "launcher/apptainer/verbs.h"
#include "launcher/image/overlay_file.h"
#include "runtime/base/units.h"

enum { DEFAULT_MEBIBYTES = 64 };

int verb_overlay_create(const struct invocation *invocation, struct error *err)
{
	const char *size = flag_value(invocation, "size");
	unsigned mebibytes = DEFAULT_MEBIBYTES;

	if (size && parse_index(size, &mebibytes, err) < 0)
		return fail_within(err, "--size, which is in MiB");

	const struct new_overlay_file wanted = {
		invocation->operands.items[0],
		(uint64_t)mebibytes * MIB,
		.is_sparse = flag_is_on(invocation, "sparse"),
		.is_roots = flag_is_on(invocation, "fakeroot"),
		.directories = flag_items(invocation, "create-dir"),
	};

	return overlay_file_create(&wanted, err);
}
