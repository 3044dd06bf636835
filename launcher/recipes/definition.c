#include "launcher/recipes/definition.h"

#include <strings.h>

#include "launcher/recipes/definition_apps.h"
#include "launcher/recipes/definition_files.h"
#include "launcher/recipes/definition_header.h"
#include "launcher/recipes/labels.h"
#include "launcher/recipes/sections.h"
#include "runtime/base/spelling.h"
#include "runtime/base/text.h"

#define SCRIPTS "/.singularity.d/"
#define POST_ENVIRONMENT SCRIPTS "env/91-environment.sh"
#define SECTIONS                                                                                   \
	"arguments pre setup files post environment runscript startscript labels help "            \
	"test " APP_SECTIONS

struct parser {
	const char *path;
	struct recipe *recipe;
	struct build_stage stage;
	struct build_step step; /* the one that is being read */
	const struct sections *sections;
	struct host_scripts scripts; /* of the finished stages */
};

static const char *at_line(const struct parser *self, unsigned number)
{
	return line_origin(self->path, number);
}

static int check_section(const struct section *section, struct error *err)
{
	struct words known = text_split(SECTIONS, ' ');
	const char *nearest = text_nearest(section->name, &known);

	if (words_contain(&known, section->name))
		return 0;
	return fail(err, "line %u: %%%s is no section; %s", section->number, section->name,
		    nearest ? format("did you mean %%%s?", nearest)
			    : "in a script, no line may start with %");
}

static int find_stage(const struct parser *self, const struct section *section, size_t *number,
		      struct error *err)
{
	const struct words *options = &section->options;

	*number = 0;
	if (!options->count)
		return 0;
	if (options->count != 2 || strcasecmp(options->items[0], "from") != 0)
		return fail(err, "line %u: expected %%files, or %%files from STAGE",
			    section->number);
	list_each (earlier, self->recipe) {
		++*number;
		if (earlier->name && equal(earlier->name, options->items[1]))
			return 0;
	}
	return fail(err,
		    "line %u: no earlier stage is called %s; name it with Stage:", section->number,
		    options->items[1]);
}

/* Reads either the sections that copy from stages, or those that copy from the host. */
static int read_files(struct parser *self, bool from_stages, struct error *err)
{
	size_t stage;

	list_each (section, self->sections)
		if (equal(section->name, "files") && (section->options.count > 0) == from_stages &&
		    (find_stage(self, section, &stage, err) < 0 ||
		     files_section_read(self->path, section,
					(struct build_action){ .from_stage = stage }, &self->step,
					err) < 0))
			return -1;
	return 0;
}

static struct section joined(const struct parser *self, const char *name)
{
	return sections_joined(self->sections, name, NULL);
}

/* Returns the interpreter that a heading such as "%post -c /bin/bash" names. */
static struct words chosen_interpreter(const struct section *section)
{
	struct words words = { 0 };

	if (section->options.count > 1 && equal(section->options.items[0], "-c"))
		words_add_some(&words, section->options.items + 1, section->options.count - 1);
	return words;
}

/* more is appended to the section's script. */
static void add_command(struct parser *self, enum action_kind kind, const char *name,
			struct section more)
{
	struct section section = joined(self, name);
	struct words interpreter = chosen_interpreter(&section);

	if (!section.number && !more.number)
		return;
	if (!interpreter.count) {
		words_add(&interpreter, "/bin/sh", "-ex");
		words_append(&interpreter, &section.options);
	}
	list_add(
		&self->step.actions,
		{ kind,
		  format("%s: %%%s%s", at_line(self, section.number ? section.number : more.number),
			 section.number ? name : more.name,
			 section.number && more.number ? format(" or %%%s", more.name) : ""),
		  .text = format("%s%s", section_text(&section), section_text(&more)),
		  .interpreter = interpreter });
}

static bool add_script(struct parser *self, const char *name, const char *destination)
{
	struct section section = joined(self, name);
	struct words interpreter = chosen_interpreter(&section);
	const char *text = section_text(&section), *own = after(text + strspn(text, " \t\n"), "#!");

	if (section.number)
		list_add(&self->step.actions,
			 { ACTION_WRITE, at_line(self, section.number), .destination = destination,
			   .mode = 0755,
			   .text = own ? format("#!%s", own)
				       : format("#!%s\n\n%s",
						interpreter.count ? text_join(&interpreter, " ")
								  : "/bin/sh",
						text) });
	return section.number;
}

static void add_metadata(struct parser *self)
{
	struct section environment = joined(self, "environment"), help = joined(self, "help"),
		       labels = joined(self, "labels");
	struct build_stage *stage = &self->stage;

	if (environment.number)
		list_add(&self->step.actions,
			 { ACTION_APPEND, at_line(self, environment.number),
			   .destination = SCRIPTS "env/90-environment.sh",
			   .text = format("\n%s", section_text(&environment)), .mode = 0755 });
	if (help.number)
		list_add(&self->step.actions, { ACTION_WRITE, at_line(self, help.number),
						.destination = SCRIPTS "runscript.help",
						.text = section_text(&help), .mode = 0644 });
	add_script(self, "runscript", SCRIPTS "runscript");
	add_script(self, "startscript", SCRIPTS "startscript");
	if (add_script(self, "test", SCRIPTS "test"))
		list_add(&stage->test, SCRIPTS "test");
	recipe_add_labels(stage->labels, section_text(&labels));
}

static void end_step(struct parser *self, const char *text)
{
	self->step.kind = STEP_SECTIONS;
	self->step.origin = self->stage.origin;
	self->step.text = text;
	self->step.earlier_scripts = self->scripts;
	if (self->step.actions.count)
		list_add(&self->stage.steps, self->step);
	self->step = (struct build_step){ 0 };
}

static int check_header_and_sections(struct parser *self, const char *platform, struct error *err)
{
	const struct sections *sections = self->sections;

	if (header_read(self->path, &sections->items[0], self->recipe, platform, &self->stage,
			err) < 0)
		return -1;
	for (size_t i = 1; i < sections->count; i++)
		if (check_section(&sections->items[i], err) < 0)
			return -1;
	return 0;
}

/*
 * The actions are in Apptainer's order. The scripts are a step of their own, so that changing one
 * does not run %post again.
 */
static int read_stage(struct parser *self, const char *platform, struct error *err)
{
	struct build_stage *stage = &self->stage;
	const struct section post = joined(self, "post"), nothing = { 0 };
	struct section installs;

	*stage = (struct build_stage){ .labels = json_permanent(json_object()) };
	if (check_header_and_sections(self, platform, err) < 0)
		return -1;
	/* This creates the file that APPTAINER_ENVIRONMENT names, for %post to append to. */
	list_add(&self->step.actions,
		 { ACTION_APPEND, stage->origin, .destination = POST_ENVIRONMENT, .text = "",
		   .mode = 0755 });
	add_command(self, ACTION_RUN_ON_HOST, "pre", nothing);
	if (apps_read(self->path, self->sections, &self->step, &installs, err) < 0 ||
	    read_files(self, true, err) < 0)
		return -1;
	add_command(self, ACTION_RUN_ON_HOST, "setup", nothing);
	if (read_files(self, false, err) < 0)
		return -1;
	words_add(&self->step.variables, "APPTAINER_ENVIRONMENT=" POST_ENVIRONMENT,
		  "SINGULARITY_ENVIRONMENT=" POST_ENVIRONMENT, "APPTAINER_LABELS=" RECIPE_LABELS,
		  "SINGULARITY_LABELS=" RECIPE_LABELS);
	add_command(self, ACTION_RUN, "post", installs);
	end_step(self, format("%%files and %%post\n%s", section_text(&post)));
	add_metadata(self);
	return 0;
}

int definition_read(const struct recipe_inputs *inputs, struct recipe *recipe, struct error *err)
{
	const char *path = inputs->path, *text = inputs->text;
	struct parser self = { .path = path, .recipe = recipe };
	struct written_stages written;

	*recipe = (struct recipe){ 0 };
	if (sections_parse(path, text, &inputs->arguments, &written, err) < 0)
		return -1;
	list_each (sections, &written) {
		self.sections = sections;
		if (read_stage(&self, inputs->platform, err) < 0)
			return fail(err, "%s, %s", path, err->text);

		bool is_last = inputs->target
				       ? self.stage.name && equal(self.stage.name, inputs->target)
				       : sections == written.items + written.count - 1;

		if (is_last)
			list_add(&self.step.actions,
				 { ACTION_WRITE, path, .destination = SCRIPTS "Singularity",
				   .text = text, .mode = 0644 });
		end_step(&self, "%environment, %runscript and the other scripts");
		list_add(recipe, self.stage);
		list_each (step, &self.stage.steps)
			list_each (action, &step->actions)
				host_scripts_note(&self.scripts, action);
		if (is_last)
			return 0;
	}
	return fail(err, "%s has no stage %s; check --target against its Stage: lines", path,
		    inputs->target);
}
