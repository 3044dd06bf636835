#include "hooks/nvidia/compat.h"

#include <stdlib.h>
#include <strings.h>

#include "hooks/shared/protocol.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

#define COMPAT "/usr/local/cuda/compat"

/* Returns the driver branches that a libcuda's note supports, or NULL if the note does not say. */
static const json_t *branches_of(const char *text)
{
	json_t *note = text ? json_permanent(json_loads(text, 0, NULL)) : NULL, *value;
	const char *key;

	/* The key is "driver" in 595, and NVIDIA's own reader ignores its case. */
	json_object_foreach (note, key, value)
		if (strcasecmp(key, "driver") == 0)
			return value;
	return NULL;
}

static bool is_compatible(const char *note, const char *version, const char *driver)
{
	const json_t *branches = branches_of(note), *branch;
	long driver_branch = strtol(driver, NULL, 10);
	size_t index;

	if (!branches)
		return strtol(version, NULL, 10) > driver_branch;
	json_array_foreach (branches, index, branch)
		if (json_integer_value(branch) == driver_branch)
			return strverscmp(version, driver) > 0;
	return false;
}

static bool is_forced(struct system *image, const char *directory)
{
	list_each (entry, &image->library_path) {
		const char *resolved = system_resolve(image, *entry);

		if (resolved && equal(resolved, directory))
			return true;
	}
	return false;
}

const char *compat_apply(struct system *image, const char *driver, bool supported, json_t *answer)
{
	struct library cuda = system_read(image, COMPAT "/libcuda.so.1");
	const char *version = cuda.path ? after(path_name(cuda.path), "libcuda.so.") : NULL;

	if (!version)
		return NULL;

	const char *directory = path_parent(cuda.path);

	if (!supported ||
	    !is_compatible(system_note(image, cuda.path, ".note.cuda.fwd_compatibility"), version,
			   driver)) {
		if (is_forced(image, directory))
			edit_empty_directory(answer, directory);
		answer_note(answer, format("the image's libcuda %s does not suit this GPU and the "
					   "driver %s, so the host's is used",
					   version, driver));
		return NULL;
	}

	struct words names = system_list(image, directory);

	list_each (name, &names)
		if (text_matches(*name, "lib*.so.*"))
			edit_add(answer, "libraries", json_from_text(path_join(directory, *name)));
	answer_note(answer, format("the image's libcuda %s is used, on the older driver %s",
				   version, driver));
	return cuda.path;
}
