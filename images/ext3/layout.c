#include "images/ext3/layout.h"

#include <errno.h>
#include <sys/xattr.h>

#include "runtime/base/text.h"

int layout_open_upper(int root, int *upper, struct error *err)
{
	struct words names;

	if ((*upper = openat(root, LAYOUT_UPPER, O_LIST | O_NOFOLLOW)) >= 0)
		return 0;
	if (errno != ENOENT || directory_names(root, ".", &names) < 0)
		return fail_errno(err, "open the directory " LAYOUT_UPPER " in it");
	list_each (name, &names)
		if (!text_matches(*name, "lost+found " LAYOUT_WORK))
			return fail(err,
				    "it has files but no directory " LAYOUT_UPPER ", so it is no "
				    "overlay; copy them out with debugfs -R 'rdump / DIR' FILE");
	return 0;
}

bool layout_is_opaque(int directory)
{
	static const char *const attributes[] = { OPAQUE_ATTRIBUTE, "user.fuseoverlayfs.opaque" };
	struct stat status;

	array_each (attribute, attributes) {
		char value = 0;

		if (fgetxattr(directory, *attribute, &value, 1) == 1 && value == 'y')
			return true;
	}
	return fstatat(directory, ".wh..wh..opq", &status, AT_SYMLINK_NOFOLLOW) == 0;
}

const char *layout_hidden_name(const char *name)
{
	const char *hidden = after(name, WHITEOUT_PREFIX);

	return hidden && (after(hidden, WHITEOUT_PREFIX) || equal(hidden, ".opq") ||
			  equal(hidden, ".") || equal(hidden, ".."))
		       ? ""
		       : hidden;
}
