/* Not through libmount, whose loading alone would be a seventh of every start. */
#include "runtime/host/mount_table.h"

#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* The kernel writes a blank, a tab, a newline and a backslash in octal, as in \040. */
static const char *unescaped(const char *field)
{
	char *text = text_copy(field), *end = text;

	for (; *field; field++) {
		bool is_octal = *field == '\\' && strspn(field + 1, "01234567") >= 3;

		*end++ = is_octal ? (char)strtoul(text_span(field + 1, 3), NULL, 8) : *field;
		field += is_octal ? 3 : 0;
	}
	*end = 0;
	return text;
}

static unsigned long flags_of(const char *options)
{
	struct words names = text_split(options, ',');

	return (words_contain(&names, "nosuid") ? MS_NOSUID : 0) |
	       (words_contain(&names, "nodev") ? MS_NODEV : 0) |
	       (words_contain(&names, "noexec") ? MS_NOEXEC : 0);
}

/* ID PARENT DEVICE ROOT POINT FLAGS [TAG...] - TYPE SOURCE OPTIONS */
static void add_line(char *line, const char *top, const char *types, struct mount_table *mounts)
{
	enum { ROOT = 3, POINT, FLAGS, FIELDS };
	char *rest = strstr(line, " - "), *fields[FIELDS];

	if (!rest)
		return;
	*rest = 0;
	rest += strlen(" - ");
	array_each (field, fields)
		*field = strsep(&line, " ");

	const char *type = strsep(&rest, " "), *source = strsep(&rest, " ");

	if (fields[FLAGS] && rest && text_matches(type, types) &&
	    path_below(unescaped(fields[POINT]), top))
		list_add(mounts, { unescaped(fields[POINT]), unescaped(type), unescaped(source),
				   unescaped(fields[ROOT]), text_before(rest, "\n"),
				   flags_of(fields[FLAGS]) });
}

int mount_table_read(const char *top, const char *types, struct mount_table *mounts)
{
	auto_fclose FILE *file = fopen("/proc/self/mountinfo", "re");
	auto_free char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0)
		add_line(line, top, types, mounts);
	return file ? 0 : -1;
}

bool mount_is_autofs(const char *path)
{
	struct statfs status;

	return statfs(path, &status) == 0 && status.f_type == AUTOFS_SUPER_MAGIC;
}
