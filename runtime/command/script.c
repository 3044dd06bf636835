#include "runtime/command/script.h"

#include <sys/mount.h>

#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"

/* This much of a file is read to distinguish text from binary, and Windows from Unix. */
#define HEAD_SIZE (8 * KIB)
#define COPIED_SCRIPT_MAX (64 * MIB)
/* The shortest limit on the #! line among the kernels that berth runs on. */
#define KERNEL_LINE_MAX 127
/* The copy goes in /dev, the only private tmpfs that every job has. */
#define CLEAN_COPY "/dev/.berth-script-%d"

static const struct {
	const char *patterns, *interpreter;
} by_extension[] = {
	{ "*.py *.PY", "python3" },
	{ "*.R *.r", "Rscript" },
	{ "*.pl", "perl" },
	{ "*.jl", "julia" },
};

static int mount_contents_over(const char *path, struct bytes contents, bool from_windows)
{
	const char *copy = format(CLEAN_COPY, getpid());

	if (file_write(AT_FDCWD, copy, contents.data,
		       from_windows ? user_text_decode(contents.data, contents.size)
				    : contents.size,
		       0500) < 0 ||
	    /* ENOENT means that another rank has just mounted its own unlinked copy there. */
	    (mount(copy, path, NULL, MS_BIND, NULL) < 0 && errno != ENOENT))
		return -1;
	unlink(copy);
	return 0;
}

static int mount_copy_over(const char *path, bool from_windows)
{
	struct bytes contents;

	return file_read(AT_FDCWD, path, COPIED_SCRIPT_MAX, &contents) < 0
		       ? -1
		       : mount_contents_over(path, contents, from_windows);
}

int script_mount_frozen(const struct script_cover *cover, struct error *err)
{
	struct stat status;

	/* The image has a file of its own there, or another rank has covered it already. */
	if (!cover->path ||
	    (cover->device && stat(cover->path, &status) == 0 && status.st_dev != cover->device))
		return 0;

	const struct bytes contents = { text_copy(cover->text), strlen(cover->text) };

	return mount_contents_over(cover->path, contents, user_text_is_from_windows(cover->text)) <
			       0
		       ? fail_errno(err, "put the script that was submitted in place of %s",
				    cover->path)
		       : 0;
}

int script_mount_converted(const char *path, struct error *err)
{
	if (mount_copy_over(path, true) == 0)
		return 0;
	error_set_errno(err, "%s was saved on Windows, and a clean copy cannot be made", path);
	return fail_advice(err, "convert it with dos2unix");
}

int script_mount_executable(const char *path, struct error *err)
{
	if (access(path, X_OK) == 0 || mount_copy_over(path, false) == 0)
		return 0;
	error_set_errno(err, "%s has no execute bit, and a copy with one cannot be made", path);
	return fail_advice(err, "run chmod +x on it");
}

static void parse_first_line(const char *head, struct script *script)
{
	const char *line = after(head + strspn(head, " \t\n"), "#!");

	if (!line)
		return;

	size_t length = strcspn(line, "\n");
	const char *words = text_trimmed(text_span(line, length));
	size_t first = strcspn(words, " \t");

	if (!first)
		return;
	script->interpreter = text_span(words, first);
	script->argument = words[first] ? text_trimmed(words + first) : NULL;
	script->kernel_can_start =
		line == head + 2 && *words == '/' && length + 2 < KERNEL_LINE_MAX;
}

static const char *guess_interpreter(const char *path)
{
	array_each (row, by_extension)
		if (text_matches(path, row->patterns))
			return row->interpreter;
	return access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
}

int script_read(const char *path, struct script *script, struct error *err)
{
	struct text_head head;

	*script = (struct script){ 0 };
	/* A program may be executable and yet unreadable. */
	if (user_text_read_head(path, HEAD_SIZE, &head) < 0)
		return access(path, X_OK) == 0 ? 0 : fail_errno(err, "cannot read %s", path);
	if (head.form == TEXT_UTF16)
		return fail(err, "cannot run %s: it is saved as UTF-16; save it as UTF-8", path);
	if (head.form == TEXT_OLD_MAC)
		return fail(err,
			    "cannot run %s: its lines end in CR alone; convert it with mac2unix",
			    path);
	/* A script with an embedded archive contains NULs too, and must not be converted. */
	if (head.form == TEXT_BINARY && !after(head.text, "#!"))
		return 0;
	script->from_windows = head.form == TEXT_WINDOWS;
	parse_first_line(head.text, script);
	script->is_guessed = !script->interpreter;
	if (script->is_guessed)
		script->interpreter = guess_interpreter(path);
	return 0;
}

int script_repair(const char *path, struct error *err)
{
	struct script script;

	if (script_read(path, &script, err) < 0)
		return -1;
	return script.from_windows ? script_mount_converted(path, err)
				   : script_mount_executable(path, err);
}
