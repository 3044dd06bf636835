#include "runtime/emulation/open_call.h"

#include "runtime/emulation/creation_calls.h"
#include "runtime/emulation/old_directory.h"
#include "runtime/emulation/truncation.h"

/* Returns 0 or a negated errno. */
static long refusal_of(const struct call *call, uint64_t flags)
{
	auto_file struct file file = FILE_NONE;

	if (!(flags & (O_TRUNC | O_DIRECTORY)) || (flags & O_PATH) ||
	    lookup(call, call->args[0], call->args[1], flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0,
		   &file) < 0)
		return 0;
	/* Without --root, the directory's mode gives the same error. */
	if (old_directory_refuse(&file))
		return -EACCES;
	return truncation_would_empty_source(call, &file) ? -EBUSY : 0;
}

static long emulate_open(const struct call *call, const struct how_to_open *how)
{
	long refusal = refusal_of(call, how->flags);

	return refusal ? refusal : open_with_owner(call, how);
}

long emulate_openat(const struct call *call)
{
	return emulate_open(call, &(struct how_to_open){ .flags = (uint32_t)call->args[2],
							 .mode = call->args[3] });
}

long emulate_openat2(const struct call *call)
{
	struct how_to_open how;

	return call_read(call, call->args[2], &how, sizeof how) < 0 ? CALL_CONTINUE
								    : emulate_open(call, &how);
}
