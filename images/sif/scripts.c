#include "images/sif/scripts.h"

#include "images/sif/shell.h"
#include "images/squashfs/contents.h"
#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/text.h"

#define SCRIPTS "/.singularity.d"
#define RUNSCRIPT SCRIPTS "/runscript"
#define SCRIPT_MAX MIB

enum { SCRIPTS_MAX = 200 };

/* The two kinds of image that scripts are read from. Failures are in errno. */
struct files {
	int (*list)(struct files *self, const char *path, struct words *names);
	int (*read)(struct files *self, const char *path, struct bytes *contents);
	int root;
	struct squashfs_reader *reader;
	const char *corrupt_at;
};

/* As Apptainer does after the variables that came from Docker. */
static void complete_path(struct shell *shell)
{
	struct shell_variable *path = shell_variable(shell, "PATH");
	struct words present = text_split(path->value ? path->value : STANDARD_PATH, ':');
	struct words standard = text_split(STANDARD_PATH, ':');

	list_each (directory, &standard)
		if (!words_contain(&present, *directory))
			list_add(&present, *directory);
	path->value = text_join(&present, ":");
}

static bool read_environment(struct files *files, struct words *env)
{
	struct shell shell = { 0 };
	struct words names;
	struct bytes script;

	if (files->list(files, SCRIPTS "/env", &names) < 0)
		return true;
	*shell_variable(&shell, "PATH") = (struct shell_variable){ "PATH", STANDARD_PATH, true };
	list_each (name, &names) {
		if (!text_matches(*name, "[!.]*.sh"))
			continue;
		if (names.count > SCRIPTS_MAX ||
		    files->read(files, path_join(SCRIPTS "/env", *name), &script) < 0 ||
		    !shell_run(&shell, script.data))
			return false;
		if (text_matches(*name, "10-docker.sh 10-docker2singularity.sh"))
			complete_path(&shell);
	}
	list_each (variable, &shell.variables) {
		/* A record is JSON, and cannot hold bytes that are not UTF-8. */
		if (variable->value && !json_lasting(json_string(variable->value)))
			return false;
		if (variable->exported && variable->value)
			list_add(env, format("%s=%s", variable->name, variable->value));
	}
	return true;
}

/* One made from an OCI image starts with the entrypoint and command, which then need no shell. */
static bool read_oci_runscript(const char *script, struct image_record *record)
{
	const char *second = strstr(script, "'\nOCI_CMD='"),
		   *end = second ? strstr(second + 1, "'\n") : NULL;
	struct shell shell = { 0 };

	return after(script, "#!/bin/sh\nOCI_ENTRYPOINT='") && end &&
	       shell_run(&shell, text_span(script, (size_t)(end + 1 - script))) &&
	       shell_variable(&shell, "OCI_ENTRYPOINT")->value &&
	       shell_variable(&shell, "OCI_CMD")->value &&
	       shell_split(shell_variable(&shell, "OCI_ENTRYPOINT")->value, &record->entrypoint) &&
	       shell_split(shell_variable(&shell, "OCI_CMD")->value, &record->cmd);
}

static void describe(struct files *files, struct image_record *record)
{
	struct bytes contents;
	struct error ignored;

	record->env = record->entrypoint = record->cmd = (struct words){ 0 };
	record->env_needs_shell = !read_environment(files, &record->env);
	if (record->env_needs_shell)
		record->env = (struct words){ 0 };

	int result = files->read(files, RUNSCRIPT, &contents);

	if (result == 0 ? !read_oci_runscript(contents.data, record) : errno != ENOENT) {
		record->entrypoint = record->cmd = (struct words){ 0 };
		list_add(&record->entrypoint, RUNSCRIPT);
	}
	if (files->read(files, SCRIPTS "/labels.json", &contents) == 0)
		record->labels = json_parse(&contents, &ignored);
	record->labels = json_is_object(record->labels) ? record->labels : NULL;
}

static int list_directory(struct files *self, const char *path, struct words *names)
{
	auto_close int directory = root_open(self->root, path, O_PATH);

	return directory < 0 ? -1 : directory_names(directory, ".", names);
}

static int read_directory(struct files *self, const char *path, struct bytes *contents)
{
	return root_read(self->root, path, SCRIPT_MAX, contents);
}

void scripts_describe_directory(int root, struct image_record *record)
{
	describe(&(struct files){ .list = list_directory, .read = read_directory, .root = root },
		 record);
}

static int note_failure(struct files *self, const char *path)
{
	if (errno == EIO)
		self->corrupt_at = path;
	return -1;
}

static int list_squashfs(struct files *self, const char *path, struct words *names)
{
	uint64_t inode;
	auto_block const struct block *block = squashfs_find_path(self->reader, path, &inode) < 0
						       ? NULL
						       : squashfs_list(self->reader, inode);

	if (!block)
		return note_failure(self, path);

	const struct squashfs_listing *listing = block->data;

	*names = (struct words){ 0 };
	for (size_t i = 0; i < listing->count; i++)
		list_add(names, text_copy(squashfs_name(listing, i)));
	return 0;
}

static int read_squashfs(struct files *self, const char *path, struct bytes *contents)
{
	struct error ignored;
	struct stat status;
	uint64_t inode;

	if (squashfs_find_path(self->reader, path, &inode) < 0 ||
	    squashfs_stat(self->reader, inode, &status, NULL) < 0)
		return note_failure(self, path);
	if (!S_ISREG(status.st_mode) || (size_t)status.st_size > SCRIPT_MAX)
		return errno = EINVAL, -1;

	auto_stream struct stream *stream = squashfs_contents(self->reader, inode, path);

	return stream_read_all(stream, SCRIPT_MAX, contents, &ignored) < 0
		       ? note_failure(self, path)
		       : 0;
}

int scripts_describe_squashfs(struct squashfs *image, struct image_record *record,
			      struct error *err)
{
	auto_reader struct squashfs_reader *reader = squashfs_reader_new(image);
	struct files files = { .list = list_squashfs, .read = read_squashfs, .reader = reader };

	describe(&files, record);
	return files.corrupt_at ? squashfs_fail(files.corrupt_at + 1, err) : 0;
}
