#include "runtime/command/copy_ops.h"

#include <glob.h>

#include "runtime/base/copy.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

int copy_op_sources(const struct copy_op *copy_op, struct words *sources, struct error *err)
{
	scoped(globfree) glob_t found = { 0 };
	struct words names;

	*sources = (struct words){ 0 };
	if (copy_op->whole && directory_names(AT_FDCWD, copy_op->source, &names) == 0) {
		list_each (name, &names)
			list_add(sources, path_join(copy_op->source, *name));
		return 0;
	}
	if (glob(copy_op->source, GLOB_BRACE | GLOB_TILDE, NULL, &found) != 0)
		return fail(err, "there is no %s; check the path", copy_op->source);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *path = text_copy(found.gl_pathv[i]);

		for (char *end = strchr(path, 0); end > path + 1 && end[-1] == '/';)
			*--end = 0;
		list_add(sources, path);
	}
	return 0;
}

static int append(const char *source, const char *destination, struct error *err)
{
	auto_close int fd = open(destination, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0755);
	struct bytes text;

	if (fd < 0 || file_read(AT_FDCWD, source, 16 * MIB, &text) < 0 ||
	    write_all(fd, text.data, text.size) < 0)
		return fail_errno(err, "add to %s", destination);
	return 0;
}

static const char *name_below(const struct copy_op *copy_op, const char *source)
{
	if (copy_op->keeps_paths)
		return format(".%s", path_normal("/", source));
	return text_matches(source, "/ .. */..") ? "." : path_name(source);
}

int copy_op_run(const struct copy_op *copy_op, int flags, struct error *err)
{
	const char *destination = copy_op->destination;
	struct words sources;

	if (copy_op_sources(copy_op, &sources, err) < 0)
		return -1;

	bool into = sources.count != 1 || ends_with(destination, "/") ||
		    is_directory(AT_FDCWD, destination);

	if (into && make_directories(AT_FDCWD, path_normal("/", destination), 0755) < 0)
		return fail_errno(err, "make the directory %s", destination);
	list_each (source, &sources) {
		const char *to =
			into ? path_join(destination, name_below(copy_op, *source)) : destination;
		/*
		 * A link that is named as a source is always followed, unlike the links below it.
		 */
		const char *real = copy_op->whole ? NULL : path_real(*source);

		if (make_directories(AT_FDCWD, path_parent(to), 0755) < 0)
			return fail_errno(err, "make the directory for %s", to);
		if (copy_op->append ? append(*source, to, err) < 0
				    : tree_copy(AT_FDCWD, real ? real : *source, AT_FDCWD, to,
						flags, err) < 0)
			return -1;
	}
	return 0;
}
