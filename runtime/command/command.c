#include "runtime/command/command.h"

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/command/elf.h"
#include "runtime/command/script.h"
#include "runtime/plan/environment.h"

static bool is_runnable(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static const char *search_list(const struct environment *environment)
{
	const char *list = environment_get(environment, "PATH");

	return list ? list : "/usr/bin:/bin";
}

const char *command_search(const struct environment *environment, const char *name)
{
	struct words directories = text_split(search_list(environment), ':');

	list_each (directory, &directories) {
		const char *path = path_join(**directory ? *directory : ".", name);

		if (is_runnable(path))
			return path;
	}
	return NULL;
}

static int not_found(const char *name, const struct environment *environment, struct error *err)
{
	const char *versioned = format("%s3", name);

	if (strchr(name, '/'))
		return fail(err, "%s: no such file in the image or the job's directories", name);
	error_set(err, "%s: command not found on the image's PATH (%s) or in the working directory",
		  name, search_list(environment));
	err->kind = ERROR_NOT_ON_PATH;
	if (strchr(name, ' '))
		return fail_advice(err, "give each word as an argument of its own, or use sh -c");
	if (command_search(environment, versioned))
		return fail_advice(err, "the image has %s", versioned);
	return fail_advice(err, "check the name, or use an image that has it");
}

/* Sets *program to the interpreter. Fails if the image lacks it, or the program that env starts. */
static int find_interpreter(const char *path, const struct script *script,
			    const struct environment *environment, const char **program,
			    struct error *err)
{
	const char *name = script->interpreter, *argument = script->argument;

	*program = strchr(name, '/') ? name : command_search(environment, name);
	if (*program && file_exists(AT_FDCWD, *program)) {
		if (!equal(path_name(name), "env") || !argument || strpbrk(argument, "-=/ \t") ||
		    command_search(environment, argument))
			return 0;
		name = argument;
	}

	const char *other = command_search(environment, path_name(name));

	other = other ? other : command_search(environment, format("%s3", path_name(name)));
	error_set(err, "%s: its interpreter %s is not in the image", path, name);
	if (!other && script->is_guessed)
		return fail_advice(err, "use an image that has it, or name another in a #! line");
	if (other)
		return fail_advice(err, "the image has %s, so make the first line #!%s", other,
				   other);
	return fail_advice(err, "change the script's #! line, or use an image that has it");
}

static int prepare_script(const char *path, const struct script *script,
			  const struct environment *environment, struct command *command,
			  struct error *err)
{
	struct words typed = command->argv;
	const char *interpreter;

	command->failure_status = STATUS_NOT_FOUND;
	if (find_interpreter(path, script, environment, &interpreter, err) < 0)
		return -1;
	/* If the kernel starts the script, the process gets the script's name, as users expect. */
	if (script->kernel_can_start && is_runnable(path))
		return 0;
	command->program = interpreter;
	command->argv = (struct words){ 0 };
	list_add(&command->argv, interpreter);
	if (script->argument)
		list_add(&command->argv, script->argument);
	list_add(&command->argv, path);
	for (size_t i = 1; i < typed.count; i++)
		list_add(&command->argv, typed.items[i]);
	return 0;
}

const struct words *command_choose(const struct commands *choices,
				   const struct environment *environment, struct error *err)
{
	list_each (choice, choices)
		if (*choice->items[0] == '/'
			    ? is_runnable(choice->items[0])
			    : command_search(environment, choice->items[0]) != NULL)
			return choice;
	if (choices->count && !text_matches(choices->items[choices->count - 1].items[0], "*sh")) {
		error_set(err,
			  "the image has neither %s nor a program like it on its PATH (%s); "
			  "use an image that has it",
			  choices->items[0].items[0], search_list(environment));
		return NULL;
	}
	error_set(err, "the image has no shell: neither bash, ash, busybox nor sh is on its PATH; "
		       "name a program of its own, or bind a static busybox in at /bin/sh");
	return NULL;
}

int command_prepare(const struct words *typed, const struct environment *environment,
		    struct command *command, struct error *err)
{
	const char *name = typed->items[0];
	const char *path = strchr(name, '/') ? name : command_search(environment, name);
	struct script script;
	struct stat status;

	path = path ? path : format("./%s", name);
	*command = (struct command){ path, *typed, STATUS_NOT_FOUND };
	if (!*name || (stat(path, &status) < 0 && errno != EACCES))
		return not_found(name, environment, err);
	command->failure_status = STATUS_CANNOT_RUN;
	if (stat(path, &status) < 0)
		return fail_errno(err, "cannot run %s", name);
	if (!S_ISREG(status.st_mode))
		return fail(err, "cannot run %s: it is %s; name a program or a script", name,
			    S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
	if (script_read(path, &script, err) < 0 ||
	    (script.from_windows && script_mount_converted(path, err) < 0))
		return -1;
	if (script.interpreter)
		return prepare_script(path, &script, environment, command, err);
	return !is_runnable(path) && elf_is_program(path) ? script_mount_executable(path, err) : 0;
}

void command_execute(struct command *command, const struct environment *environment,
		     struct error *err)
{
	const char *program = command->program;

	execve(program, (char *const *)command->argv.items, environment_export(environment));

	int number = errno;
	struct script script;

	command->failure_status = number == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	/* ENOENT and ENOEXEC may refer to the script's interpreter and not to the script. */
	if (number != EACCES && script_read(program, &script, err) == 0 && script.interpreter)
		program = script.interpreter;
	if (elf_explain(program, number, err) < 0)
		return;
	errno = number;
	error_set_errno(err, "cannot run %s", program);
	if (number == EACCES)
		error_append(err, "run chmod +x on it, and keep it off noexec file systems");
	else if (number == ENOEXEC)
		error_append(err, "it is neither a Linux program nor a script");
}

int command_enter_directory(const char *directory, const struct words *others,
			    struct environment *environment, struct error *err)
{
	if (chdir(directory) == 0)
		return 0;
	error_set_errno(err, "enter %s in the job", directory);
	list_each (other, others) {
		if (chdir(*other) == 0) {
			say("%s; it starts in %s", err->text, *other);
			environment_set(environment, (struct variable){ "PWD", *other, FROM_BERTH,
									origin_of(ORIGIN_BERTH) });
			return 0;
		}
	}
	return -1;
}
