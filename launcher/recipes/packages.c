#include "launcher/recipes/packages.h"

#include "launcher/recipes/conda_file.h"
#include "launcher/recipes/dockerfile_stage.h"
#include "launcher/recipes/package_scripts.h"
#include "launcher/recipes/pip_lists.h"
#include "runtime/base/host_files.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define SCRIPT_NAME "install"

/* What one step installs. */
struct installation {
	const char *text; /* for the log and the history */
	const char *script, *cache;
	struct words arguments;
};

/* Gives -1 as the context if only mistakes are looked for. */
static int open_context(const struct recipe_inputs *inputs, int *context, struct error *err)
{
	const char *directory = path_parent(inputs->path);

	if (!inputs->bases)
		return 0;
	*context = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return *context < 0 ? fail_errno(err, "open %s", directory) : 0;
}

static int start_stage(const struct recipe_inputs *inputs, struct stage_state *stage,
		       struct error *err)
{
	const json_t *config = NULL;

	*stage = (struct stage_state){ .built = { inputs->path, .base = inputs->from },
				       .scope.produced = allocate_permanent(sizeof(size_t)) };
	if (!inputs->from && inputs->bases)
		return fail(err, "%s only lists packages; name an image for them with --from IMAGE",
			    inputs->path);
	if (inputs->bases && inputs->bases->read(inputs->bases, inputs->from, &config, err) < 0)
		return -1;
	return stage_start(stage, config, err);
}

static void finish_stage(struct stage_state *stage, struct recipe *recipe)
{
	stage_finish(stage);
	*recipe = (struct recipe){ 0 };
	list_add(recipe, stage->built);
}

/* The step runs as root whatever the base's USER is, since the packages go to the system. */
static struct build_step installing_step(const struct stage_state *stage,
					 const struct installation *installation,
					 const struct package_files *files)
{
	struct build_step step = { STEP_RUN, stage->built.origin, installation->text,
				   .directory = "/" };

	list_add(&step.files, { SCRIPT_NAME, installation->script, 0644 });
	list_add(&step.mounts, { STEP_MOUNT_CACHE, PACKAGE_CACHE, .id = installation->cache,
				 .is_writable = true });
	words_append(&step.variables, &stage->environment.pairs);

	struct words needed = package_files_bind(files, &step);

	words_add(&step.command, "/bin/sh", STEP_FILES "/" SCRIPT_NAME);
	words_append(&step.command, &needed);
	list_add(&step.command, "--");
	words_append(&step.command, &installation->arguments);
	return step;
}

static void add_pip_step(struct stage_state *stage, const struct pip_lists *lists)
{
	struct installation installation = { format("RUN pip install -r %s",
						    text_shell_word(lists->paths.items[0])),
					     pip_script, .cache = "berth-pip" };

	words_add(&installation.arguments, "-r", path_join(STEP_FILES, lists->copies.items->name));

	struct build_step step = installing_step(stage, &installation, &lists->files);

	list_each (copy, &lists->copies)
		list_add(&step.files, *copy);
	list_add(&stage->built.steps, step);
}

int requirements_read(const struct recipe_inputs *inputs, struct recipe *recipe, struct error *err)
{
	auto_close int context = -1;
	struct stage_state stage;
	const char *text;

	if (package_list_read(inputs->path, &text, err) < 0 ||
	    open_context(inputs, &context, err) < 0)
		return -1;

	struct pip_lists lists = { .files = { path_parent(inputs->path), .context = context } };

	if (pip_lists_read(&lists, path_name(inputs->path), text, err) < 0 ||
	    start_stage(inputs, &stage, err) < 0)
		return -1;
	add_pip_step(&stage, &lists);
	finish_stage(&stage, recipe);
	return 0;
}

static int add_channel(const char *channel, struct package_files *files, struct words *arguments,
		       struct error *err)
{
	const char *path = after(channel, "file:///") ? after(channel, "file://") : channel;

	if (text_matches(path, ". .. ./* ../* /*")) {
		if (package_files_add(files, "", path, &path, err) < 0)
			return -1;
		channel = format("file://%s", path);
	}
	words_add(arguments, "--channel", channel);
	return 0;
}

static bool lists_package(const struct conda_items *dependencies, const char *name)
{
	list_each (item, dependencies) {
		const char *channel_end = strstr(item->text, "::");

		if (equal(text_before(channel_end ? channel_end + 2 : item->text, " <>=!~["), name))
			return true;
	}
	return false;
}

/* conda, mamba and micromamba agree on a command line, but not on how they read the file. */
static int conda_arguments(const char *path, const struct conda_file *file,
			   struct package_files *files, struct words *arguments, struct error *err)
{
	list_each (channel, &file->channels) {
		if (equal(channel->text, "nodefaults"))
			words_add(arguments,
				  file->channels.count > 1 ? "--override-channels" : NULL);
		else if (add_channel(channel->text, files, arguments, err) < 0)
			return fail_within(err, "%s, line %u", path, channel->line);
	}
	list_each (item, &file->dependencies) {
		if (!*item->text || *item->text == '-')
			return fail(err,
				    "%s, line %u: '%s' is no package; pip's options go under pip:",
				    path, item->line, item->text);
		list_add(arguments, item->text);
	}
	if (file->pip.count && !lists_package(&file->dependencies, "pip"))
		list_add(arguments, "pip");
	if (!file->pip.count && !file->dependencies.count)
		return fail(err, "%s lists no package; add them under dependencies:", path);
	return 0;
}

/* Returns the pip section as a requirements file that has each item at its line. */
static const char *pip_section(const struct conda_file *file)
{
	struct words lines = { 0 };

	list_each (item, &file->pip) {
		while (lines.count + 1 < item->line)
			list_add(&lines, "");
		list_add(&lines, item->text);
	}
	return text_join(&lines, "\n");
}

static int activate(struct stage_state *stage, const struct conda_file *file, struct error *err)
{
	const char *search_path = variable_get(&stage->environment, "PATH");
	struct words pairs = words_of("CONDA_PREFIX=" CONDA_PREFIX);

	if (!after(search_path, CONDA_PREFIX "/bin:"))
		list_add(&pairs, format("PATH=" CONDA_PREFIX "/bin:%s", search_path));
	/* The entrypoint of micromamba's own images activates the environment of this name. */
	if (variable_get(&stage->environment, "ENV_NAME") &&
	    variable_get(&stage->environment, "MAMBA_ROOT_PREFIX"))
		list_add(&pairs, "ENV_NAME=" CONDA_PREFIX);
	list_each (variable, &file->variables) {
		if (!json_can_hold(variable->text))
			return fail(err, "%s, line %u: this is not UTF-8; save the file as UTF-8",
				    stage->built.origin, variable->line);
		list_add(&pairs, variable->text);
	}
	list_add(&stage->built.steps, { STEP_CONFIG, stage->built.origin,
					.text = format("ENV %s", text_shell_line(&pairs)) });
	return variable_put_pairs(&stage->environment, &pairs, err);
}

static int read_conda_file(const char *path, struct conda_file *file, struct error *err)
{
	const char *text;
	unsigned line;

	if (package_list_read(path, &text, err) < 0)
		return -1;
	if (conda_file_parse(text, file, &line, err) < 0)
		return fail_within(err, "%s, line %u", path, line);
	return 0;
}

int conda_environment_read(const struct recipe_inputs *inputs, struct recipe *recipe,
			   struct error *err)
{
	auto_close int context = -1;
	struct conda_file file;
	struct stage_state stage;

	if (read_conda_file(inputs->path, &file, err) < 0 ||
	    open_context(inputs, &context, err) < 0)
		return -1;

	const char *name = path_name(inputs->path);
	struct package_files files = { path_parent(inputs->path), .context = context };
	struct pip_lists lists = { .files = files };
	struct installation installation = { format("RUN conda env create --prefix %s --file %s",
						    CONDA_PREFIX, text_shell_word(name)),
					     conda_script, .cache = "berth-conda" };

	if (conda_arguments(inputs->path, &file, &files, &installation.arguments, err) < 0 ||
	    pip_lists_read(&lists, name, pip_section(&file), err) < 0 ||
	    start_stage(inputs, &stage, err) < 0)
		return -1;

	struct build_step step = installing_step(&stage, &installation, &files);

	/* micromamba does not start without certificates, which a small image lacks. */
	if (inputs->bases)
		words_add(&step.host_programs, find_on_path(HOST_MICROMAMBA), host_ca_file());
	list_add(&stage.built.steps, step);
	if (activate(&stage, &file, err) < 0)
		return -1;
	if (file.pip.count)
		add_pip_step(&stage, &lists);
	finish_stage(&stage, recipe);
	return 0;
}
