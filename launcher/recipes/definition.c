#include "launcher/recipes/definition.h"

#include <strings.h>

#include "launcher/recipes/labels.h"
#include "launcher/recipes/sections.h"
#include "runtime/base/path.h"
#include "runtime/base/spelling.h"
#include "runtime/base/text.h"

#define SCRIPTS "/.singularity.d/"
#define POST_ENVIRONMENT SCRIPTS "env/91-environment.sh"
#define SECTIONS "arguments files post environment runscript startscript labels help test"

struct parser {
	const char *path;
	struct recipe *recipe;
	struct build_stage stage;
	struct build_step step; /* the one that is being read */
	const struct sections *sections;
};

static const char *at_line(const struct parser *self, unsigned number)
{
	return format("%s, line %u", self->path, number);
}

struct header {
	struct line bootstrap, from, stage, registry, namespace;
};

static int read_header_line(const struct line *line, struct header *header, struct error *err)
{
	const struct {
		const char *key;
		struct line *field;
	} keys[] = { { "bootstrap", &header->bootstrap },
		     { "from", &header->from },
		     { "stage", &header->stage },
		     { "registry", &header->registry },
		     { "namespace", &header->namespace } };
	const char *text = text_trimmed(text_before(line->text, "#"));
	const char *name = text_trimmed(text_before(text, ":"));

	if (!*text)
		return 0;
	if (strncasecmp(text, "FROM ", strlen("FROM ")) == 0 ||
	    strncasecmp(text, "ARG ", strlen("ARG ")) == 0)
		return fail(err,
			    "line %u: this is a Dockerfile; build it with berth build -o FILE "
			    "DIRECTORY",
			    line->number);
	if (!strchr(text, ':'))
		return fail(err, "line %u: expected KEY: VALUE, or a %%section before it",
			    line->number);
	array_each (key, keys) {
		if (strcasecmp(name, key->key) == 0) {
			*key->field =
				(struct line){ text_trimmed(strchr(text, ':') + 1), line->number };
			return 0;
		}
	}
	return fail(err,
		    "line %u: the header %s is not supported; berth knows Bootstrap, From, Stage, "
		    "Registry and Namespace",
		    line->number, name);
}

static int find_base(const struct header *header, const char **base, struct error *err)
{
	static const struct {
		const char *agent, *prefix;
	} agents[] = { { "docker", "docker://" },
		       { "oras", "oras://" },
		       { "localimage", "" },
		       { "oci", "oci:" },
		       { "oci-archive", "oci-archive:" },
		       { "docker-archive", "docker-archive:" },
		       { "scratch", NULL } };
	const char *from = header->from.text;

	array_each (row, agents) {
		if (strcasecmp(header->bootstrap.text, row->agent) != 0)
			continue;
		if (!row->prefix)
			return 0;
		if (!from || !*from)
			return fail(err, "line %u: Bootstrap: %s needs a From: with the image",
				    header->bootstrap.number, row->agent);
		from = after(from, row->prefix) ? after(from, row->prefix) : from;
		from = header->namespace.text ? path_join(header->namespace.text, from) : from;
		from = header->registry.text ? path_join(header->registry.text, from) : from;
		*base = *row->prefix
				? format("%s%s", row->prefix, after(from, "//") ? from + 2 : from)
				: path_absolute(from);
		return 0;
	}
	return fail(err,
		    "line %u: Bootstrap: %s is not supported; start from docker, localimage, oras "
		    "or scratch",
		    header->bootstrap.number, header->bootstrap.text);
}

/* An unsupported Bootstrap is reported first, as it explains why the other headers are unknown. */
static int read_header(struct parser *self, const struct section *section, struct error *err)
{
	struct header header = { 0 };
	int result = 0;

	list_each (line, &section->body)
		if (result == 0)
			result = read_header_line(line, &header, err);
	if (result == 0 && !header.bootstrap.text)
		return fail(err,
			    "line %u: there is no Bootstrap: before the first section; start with "
			    "Bootstrap: docker and From: IMAGE",
			    section->number);
	header.from.text = header.from.text || result == 0 ? header.from.text : "-";
	if ((header.bootstrap.text && find_base(&header, &self->stage.base, err) < 0) || result < 0)
		return -1;
	list_each (earlier, self->recipe)
		if (header.stage.text && earlier->name && equal(earlier->name, header.stage.text))
			return fail(err, "line %u: there is a stage %s already",
				    header.stage.number, earlier->name);
	self->stage.name = header.stage.text;
	self->stage.origin =
		at_line(self, header.from.number ? header.from.number : header.bootstrap.number);
	return 0;
}

static int check_section(const struct section *section, struct error *err)
{
	struct words known = text_split(SECTIONS, ' ');
	const char *nearest = text_nearest(section->name, &known);

	if (words_contain(&known, section->name))
		return 0;
	if (text_matches(section->name, "setup pre"))
		return fail(err,
			    "line %u: %%%s is not supported, as it would run on the host; prepare "
			    "the files before the build, and name them in %%files",
			    section->number, section->name);
	if (after(section->name, "app"))
		return fail(err, "line %u: %%%s is not supported; install the program in %%post",
			    section->number, section->name);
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

static int read_files(struct parser *self, const struct section *section, struct error *err)
{
	struct words words;
	size_t stage;

	if (find_stage(self, section, &stage, err) < 0)
		return -1;
	list_each (line, &section->body) {
		if (line_words(line, &words, err) < 0)
			return -1;
		if (words.count > 2)
			return fail(err,
				    "line %u: expected SOURCE [DESTINATION]; put a path with "
				    "blanks in quotes",
				    line->number);
		if (words.count)
			list_add(&self->step.actions,
				 { ACTION_COPY, at_line(self, line->number), words.items[0],
				   words.items[1], .from_stage = stage });
	}
	return 0;
}

/* Joins the sections of one name. The result's number is 0 if they are missing or blank. */
static struct section joined(const struct parser *self, const char *name)
{
	struct section whole = { .name = name };

	list_each (section, self->sections) {
		if (!equal(section->name, name) || !*text_trimmed(section_text(section)))
			continue;
		whole.options = whole.number ? whole.options : section->options;
		whole.number = whole.number ? whole.number : section->number;
		list_each (line, &section->body)
			list_add(&whole.body, *line);
	}
	return whole;
}

/* Returns the interpreter that a heading such as "%post -c /bin/bash" names. */
static struct words chosen_interpreter(const struct section *section)
{
	struct words words = { 0 };

	if (section->options.count > 1 && equal(section->options.items[0], "-c"))
		words_add_some(&words, section->options.items + 1, section->options.count - 1);
	return words;
}

static void add_post(struct parser *self)
{
	struct section post = joined(self, "post");
	struct words interpreter = chosen_interpreter(&post);

	if (!post.number)
		return;
	if (!interpreter.count) {
		words_add(&interpreter, "/bin/sh", "-ex");
		words_append(&interpreter, &post.options);
	}
	list_add(&self->step.actions,
		 { ACTION_RUN, format("%s: %%post", at_line(self, post.number)),
		   .text = section_text(&post), .interpreter = interpreter });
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
	if (self->step.actions.count)
		list_add(&self->stage.steps, self->step);
	self->step = (struct build_step){ 0 };
}

/* The scripts are a step of their own, so that changing one does not run %post again. */
static int read_stage(struct parser *self, struct error *err)
{
	struct build_stage *stage = &self->stage;
	const struct section post = joined(self, "post");

	*stage = (struct build_stage){ .labels = json_permanent(json_object()) };
	if (read_header(self, &self->sections->items[0], err) < 0)
		return -1;
	/* This creates the file that APPTAINER_ENVIRONMENT names, so that %post can append to
	 * it. */
	list_add(&self->step.actions,
		 { ACTION_APPEND, stage->origin, .destination = POST_ENVIRONMENT, .text = "",
		   .mode = 0755 });
	for (const struct section *section = self->sections->items + 1;
	     section < self->sections->items + self->sections->count; section++)
		if (check_section(section, err) < 0 ||
		    (equal(section->name, "files") && read_files(self, section, err) < 0))
			return -1;
	words_add(&self->step.variables, "APPTAINER_ENVIRONMENT=" POST_ENVIRONMENT,
		  "SINGULARITY_ENVIRONMENT=" POST_ENVIRONMENT, "APPTAINER_LABELS=" RECIPE_LABELS,
		  "SINGULARITY_LABELS=" RECIPE_LABELS);
	add_post(self);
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
		if (read_stage(&self, err) < 0)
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
		if (is_last)
			return 0;
	}
	return fail(err, "%s has no stage %s; check --target against its Stage: lines", path,
		    inputs->target);
}
