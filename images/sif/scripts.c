#include "images/sif/scripts.h"

#include "images/sif/format.h"
#include "images/sif/shell.h"
#include "images/squashfs/contents.h"
#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/text.h"

#define SCRIPTS "/.singularity.d"
#define SCRIPT_MAX MIB

enum { SCRIPTS_MAX = 200 };

/* Gives access to the scripts of a directory or of a squashfs. Failures are in errno. */
struct files {
	int (*list)(struct files *self, const char *path, struct words *names);
	int (*read)(struct files *self, const char *path, struct bytes *contents);
	int root;
	struct squashfs_reader *reader;
	const char *corrupt_at;
};

/* Appends missing standard directories to PATH, as Apptainer does after Docker's variables. */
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

/* A shell cannot set every name, and the user's HOME overrides Docker's. */
bool scripts_cannot_carry(const char *assignment)
{
	return text_matches(text_before(assignment, "="), "[0-9]* *[!A-Za-z0-9_]* HOME");
}

/* Returns the last fixed path that the script assigns to HOME, or home if there is none. */
static const char *home_set_by(const char *script, const char *home)
{
	struct words lines =
		strstr(script, "HOME=") ? text_split(script, '\n') : (struct words){ 0 };

	list_each (line, &lines) {
		struct shell shell = { 0 };

		if (text_matches(text_trimmed(*line), "HOME=* export?HOME=*") &&
		    shell_run(&shell, *line) && shell_variable(&shell, "HOME")->value)
			home = shell_variable(&shell, "HOME")->value;
	}
	return home;
}

/* The result of the scripts in /.singularity.d/env, as far as it is known without a shell. */
struct reading {
	struct shell shell;
	bool needs_shell;
	const char *home;
	const char *docker_path, *completed_path;
};

static void read_script(struct reading *reading, const char *name, const char *script)
{
	struct shell *shell = &reading->shell;

	reading->home = home_set_by(script, reading->home);
	reading->needs_shell = reading->needs_shell || !shell_run(shell, script);
	if (reading->needs_shell)
		return;
	if (text_matches(name, "10-docker.sh 10-docker2singularity.sh")) {
		reading->docker_path = shell_variable(shell, "PATH")->value;
		complete_path(shell);
		reading->completed_path = shell_variable(shell, "PATH")->value;
		if (strstr(script, "${HOME:-"))
			shell_variable(shell, "HOME")->value = NULL;
	}
	/* Under the Apptainer names, a script's HOME may replace the user's or depend on it. */
	reading->needs_shell = shell_variable(shell, "HOME")->value != NULL;
}

static void read_scripts(struct files *files, struct reading *reading)
{
	struct words names = { 0 };
	struct bytes script = { "", 0 };

	if (files->list(files, SCRIPTS "/env", &names) < 0)
		return;
	*shell_variable(&reading->shell, "PATH") =
		(struct shell_variable){ "PATH", STANDARD_PATH, true };
	list_each (name, &names) {
		if (!text_matches(*name, "[!.]*.sh"))
			continue;
		if (names.count > SCRIPTS_MAX ||
		    files->read(files, path_join(SCRIPTS "/env", *name), &script) < 0)
			reading->needs_shell = true;
		else
			read_script(reading, *name, script.data);
	}
	/* A record is JSON, and cannot hold bytes that are not UTF-8. */
	list_each (variable, &reading->shell.variables)
		reading->needs_shell |= variable->value && !json_can_hold(variable->value);
}

static void read_environment(struct files *files, bool has_own_config, struct image_record *record)
{
	struct words from_config = json_words_at(record->config, "Env");
	struct reading reading = { 0 };

	read_scripts(files, &reading);

	struct shell_variable *path = shell_variable(&reading.shell, "PATH");

	record->env = (struct words){ 0 };
	record->env_needs_shell = reading.needs_shell;
	/* Restore Docker's PATH, so that berth's SIF runs the same job as its source image. */
	record->path_is_from_config = has_own_config && !reading.needs_shell &&
				      reading.docker_path && path->value == reading.completed_path;
	if (record->path_is_from_config)
		path->value = reading.docker_path;
	list_each (variable, &reading.shell.variables)
		if (!reading.needs_shell && variable->exported && variable->value)
			list_add(&record->env, format("%s=%s", variable->name, variable->value));
	list_each (assignment, &from_config)
		if (scripts_cannot_carry(*assignment) &&
		    !(reading.home && after(*assignment, "HOME=")))
			list_add(&record->env, *assignment);
	if (reading.home && json_can_hold(reading.home))
		list_add(&record->env, format("HOME=%s", reading.home));
}

/* A runscript made from an OCI image starts with the entrypoint and command, so needs no shell. */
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

static json_t *read_object(struct files *files, const char *path)
{
	struct bytes contents;
	struct error ignored;
	json_t *value =
		files->read(files, path, &contents) < 0 ? NULL : json_parse(&contents, &ignored);

	return json_is_object(value) ? value : NULL;
}

static void describe(struct files *files, struct image_record *record)
{
	json_t *config = read_object(files, SCRIPTS "/" SIF_CONFIG_NAME),
	       *labels = read_object(files, SCRIPTS "/labels.json");
	struct bytes contents;

	record->config = config ? config : record->config;
	record->labels = labels ? labels : record->labels;
	record->entrypoint = record->cmd = (struct words){ 0 };
	read_environment(files, config != NULL, record);

	int result = files->read(files, RUNSCRIPT, &contents);

	if (result == 0 ? !read_oci_runscript(contents.data, record) : errno != ENOENT) {
		record->entrypoint = record->cmd = (struct words){ 0 };
		list_add(&record->entrypoint, RUNSCRIPT);
	}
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

	if (squashfs_find_path(self->reader, path, &inode) < 0 ||
	    squashfs_names(self->reader, inode, names) < 0)
		return note_failure(self, path);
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
