#include "runtime/base/path.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/base/text.h"

const char *path_normal(const char *base, const char *path)
{
	char *rest = format("%s/%s", *path == '/' ? "" : base, path);
	char *normal = allocate_permanent(strlen(rest) + 2), *end = normal;

	while (rest) {
		const char *name = strsep(&rest, "/");

		if (equal(name, "..")) {
			end = end == normal ? normal : strrchr(normal, '/');
			*end = 0;
		} else if (*name && !equal(name, ".")) {
			end = stpcpy(stpcpy(end, "/"), name);
		}
	}
	return *normal ? normal : "/";
}

const char *path_absolute(const char *path)
{
	const char *here = *path == '/' ? NULL : path_real(".");

	return path_normal(here ? here : "/", path);
}

const char *path_join(const char *directory, const char *name)
{
	if (!*name)
		return directory;
	return format("%s%s%s", directory, ends_with(directory, "/") ? "" : "/", name);
}

const char *path_parent(const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash)
		return ".";
	return slash == path ? "/" : text_span(path, (size_t)(slash - path));
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *path_below(const char *path, const char *directory)
{
	const char *rest = after(path, equal(directory, "/") ? "" : directory);

	if (!rest || (*rest && *rest != '/'))
		return NULL;
	return *rest ? rest + 1 : rest;
}

const char *path_real(const char *path)
{
	char real[PATH_MAX];

	return realpath(path, real) ? text_copy(real) : NULL;
}

const char *path_link(int directory, const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(directory, path, target, sizeof target);

	return length < 0 ? NULL : text_span(target, (size_t)length);
}

const char *path_of_fd(int fd)
{
	return format("/proc/self/fd/%d", fd);
}

const char *path_installed(const char *relative)
{
	static const char *prefix;

	if (!prefix) {
		const char *program = path_link(-1, "/proc/self/exe");

		const char *directory = path_parent(program ? program : "/usr/local/bin/berth");

		prefix = path_parent(ends_with(directory, "/libexec/berth") ? path_parent(directory)
									    : directory);
	}
	return path_join(prefix, relative);
}
