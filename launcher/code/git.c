#include "launcher/code/git.h"

#include <sys/mman.h>

#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

#define TIMEOUT_SECONDS 60

struct git_call {
	const char *directory;
	const char *variable; /* NAME=VALUE, or NULL */
	const char *input;
	const char *arguments[10];
};

/* A variable such as GIT_DIR, which git's own hooks have, would lead to another repository. */
static struct words environment_with(const char *variable)
{
	struct words variables = words_of("GIT_OPTIONAL_LOCKS=0");

	words_add(&variables, variable);
	for (char **assignment = environ; *assignment; assignment++)
		if (!after(*assignment, "GIT_") ||
		    text_matches(*assignment, "GIT_EXEC_PATH=* GIT_CONFIG*"))
			list_add(&variables, *assignment);
	return variables;
}

static int git_run(struct git_call call, struct bytes *answer, struct error *err)
{
	auto_close int errors = memfd_create("errors", MFD_CLOEXEC);
	struct words argv = { 0 }, variables = environment_with(call.variable);
	struct bytes said = { "", 0 };
	struct spawned git;

	words_add(&argv, "git", "-c", "core.fsmonitor=", "-c", "core.sparseCheckout=false", "-C",
		  call.directory);
	words_add_some(&argv, call.arguments, COUNT(call.arguments));
	if (spawn_run((struct spawn){ argv.items, .environ = variables.items, .input = call.input,
				      .seconds = TIMEOUT_SECONDS, .errors = errors },
		      &git, err) < 0)
		return fail_within(err, "git %s", call.arguments[0]);
	*answer = git.answer;
	if (!git.status)
		return 0;
	if (lseek(errors, 0, SEEK_SET) == 0)
		read_to_end(errors, MIB, &said);
	return fail(err, "git %s: %s", call.arguments[0], text_before(said.data, "\n"));
}

/* Returns NULL on failure. */
static const char *git_text(struct git_call call, struct error *err)
{
	struct bytes answer;

	if (git_run(call, &answer, err) < 0)
		return NULL;
	if (strlen(answer.data) == answer.size)
		return answer.data;
	error_set(err, "git %s: a file that git takes for text has NUL bytes", call.arguments[0]);
	return NULL;
}

static const char *git_line(struct git_call call, struct error *err)
{
	const char *text = git_text(call, err);

	return text && *text ? text_span(text, strlen(text) - 1) : text;
}

static bool is_in_repository(const char *directory)
{
	for (; !file_exists(AT_FDCWD, path_join(directory, ".git"));
	     directory = path_parent(directory))
		if (equal(directory, "/"))
			return false;
	return true;
}

struct code git_read_code(const char *directory)
{
	struct code code = { 0 };
	struct bytes names;
	struct error err;

	if (!is_in_repository(directory))
		return code;
	if (git_run((struct git_call){ directory,
				       .arguments = { "ls-files", "-z", "--recurse-submodules" } },
		    &names, &err) < 0)
		return (struct code){ .failure = text_copy(err.text) };
	/* A file with a merge conflict is listed several times. */
	for (const char *name = names.data; name < names.data + names.size;
	     name += strlen(name) + 1)
		if (!code.files.count || !equal(name, code.files.items[code.files.count - 1]))
			list_add(&code.files, name);
	if (code.files.count)
		code.commit = git_line(
			(struct git_call){ directory,
					   .arguments = { "rev-parse", "--verify", "-q", "HEAD" } },
			&err);
	/* Unlike git diff, this ignores the user's settings for the look of a patch. */
	if (code.commit)
		code.changes = git_text(
			(struct git_call){ directory,
					   .arguments = { "diff-index", "--patch", "--binary",
							  "--relative", "--ignore-submodules",
							  code.commit, "--" } },
			&err);
	return code;
}

const char *code_identity(const struct code *code)
{
	return code->changes
		       ? format("%s-%016jx", code->commit, (uintmax_t)text_hash(code->changes, 0))
		       : NULL;
}

bool git_is_in_submodule(const char *directory, const char *file)
{
	for (const char *slash = file; (slash = strchr(slash + 1, '/'));)
		if (file_exists(AT_FDCWD,
				format("%s/%.*s/.git", directory, (int)(slash - file), file)))
			return true;
	return false;
}

/* Returns the name of the commit's tree for directory, and the top of the repository. */
static const char *find_tree(const char *directory, const char *commit, const char **top,
			     struct error *err)
{
	const char *tree =
		text_matches(commit, "*[!0-9a-f]*")
			? NULL
			: git_line((struct git_call){ directory,
						      .arguments = { "rev-parse", "--verify", "-q",
								     format("%s:./", commit) } },
				   err);

	if (!tree) {
		error_set(err, "the repository in %s does not have the commit %s", directory,
			  commit);
		return NULL;
	}
	*top = git_line(
		(struct git_call){ directory, .arguments = { "rev-parse", "--show-toplevel" } },
		err);
	return *top ? tree : NULL;
}

int git_extract(const char *directory, const char *commit, const char *destination,
		struct error *err)
{
	const char *top, *tree = find_tree(directory, commit, &top, err);
	const char *index = format("%s.index", destination);
	const char *variable = format("GIT_INDEX_FILE=%s", index);
	bool is_done =
		tree &&
		git_text((struct git_call){ top, variable, .arguments = { "read-tree", tree } },
			 err) &&
		git_text((struct git_call){ top, variable,
					    .arguments = { format("--work-tree=%s", destination),
							   "checkout-index", "--all" } },
			 err);

	unlink(index);
	return is_done ? 0 : -1;
}

const char *git_whole_patch(const char *directory, const char *commit, struct error *err)
{
	const char *top, *tree = find_tree(directory, commit, &top, err);
	const char *empty =
		tree ? git_line((struct git_call){ top, .arguments = { "hash-object", "-t", "tree",
								       "--stdin" } },
				err)
		     : NULL;

	return empty ? git_text((struct git_call){ top,
						   .arguments = { "diff-tree", "--patch",
								  "--binary", "--ignore-submodules",
								  empty, tree } },
				err)
		     : NULL;
}

int git_apply(const char *destination, const char *patch, struct error *err)
{
	/* Inside a repository, git would take the patch's paths from the top of that. */
	const struct git_call call = {
		destination, "GIT_DIR=/dev/null", patch, { "apply", "--whitespace=nowarn" }
	};

	return !*patch || git_text(call, err) ? 0 : -1;
}
