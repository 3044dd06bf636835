#include "launcher/recipes/definition_apps.h"

#include <ctype.h>

#include "launcher/recipes/definition_files.h"
#include "launcher/recipes/labels.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/plan/apps.h"

#define ALL_APPS_SCRIPT "/.singularity.d/env/94-appsbase.sh"
#define BASE_SCRIPT "env/01-base.sh"
#define SHEBANG "#!/bin/sh\n\n"

enum { APPS_MAX = 1000 };

struct app {
	const char *name, *origin;
	const char *root, *meta, *data; /* its directories */
	const char *suffix;		/* of the variables that every job gets */
	struct words exports;		/* those variables, as lines of a script */
	struct build_step *step;
};

static const struct {
	const char *section, *file, *head;
	const char *variable; /* that names the file, or NULL */
	mode_t mode;
} app_files[] = {
	{ "appenv", "env/90-environment.sh", "", "ENV", 0755 },
	{ "apprun", "runscript", SHEBANG, "RUN", 0755 },
	{ "appstart", "startscript", SHEBANG, "START", 0755 },
	{ "apptest", "test", SHEBANG, NULL, 0755 },
	{ "apphelp", "runscript.help", "", NULL, 0644 },
};

static void write_file(const struct app *app, const char *name, const char *text, mode_t mode)
{
	list_add(&app->step->actions,
		 { ACTION_WRITE, app->origin, .destination = path_join(app->meta, name),
		   .text = text, .mode = mode });
}

static void export_path(struct app *app, const char *variable, const char *path)
{
	list_add(&app->exports, format("export SCIF_APP%s_%s=%s\n", variable, app->suffix, path));
}

static void lay_out(struct app *app)
{
	const char *const directories[] = { path_join(app->root, "bin"),
					    path_join(app->root, "lib"),
					    path_join(app->data, "input"),
					    path_join(app->data, "output") };

	array_each (directory, directories)
		list_add(&app->step->actions,
			 { ACTION_DIRECTORY, app->origin, .destination = *directory });
	write_file(app, BASE_SCRIPT,
		   format(SHEBANG
			  "export SCIF_APPNAME=%s\nexport SCIF_APPROOT=%s\nexport SCIF_APPMETA=%s\n"
			  "export SCIF_DATA=" APPS_DATA "\nexport SCIF_APPDATA=%s\n"
			  "export SCIF_APPINPUT=%s/input\nexport SCIF_APPOUTPUT=%s/output\n",
			  app->name, app->root, app->meta, app->data, app->data, app->data),
		   0755);
	export_path(app, "DATA", app->data);
	export_path(app, "META", app->meta);
	export_path(app, "ROOT", app->root);
	export_path(app, "BIN", directories[0]);
	export_path(app, "LIB", directories[1]);
}

static void add_scripts(struct app *app, const struct sections *sections)
{
	const struct section lines = sections_joined(sections, "applabels", app->name);
	json_t *labels = json_permanent(json_pack("{ss}", "SCIF_APP_NAME", app->name));

	array_each (row, app_files) {
		const struct section section = sections_joined(sections, row->section, app->name);

		if (!section.number)
			continue;
		write_file(app, row->file, format("%s%s", row->head, section_text(&section)),
			   row->mode);
		if (row->variable)
			export_path(app, row->variable, path_join(app->meta, row->file));
	}
	recipe_add_labels(labels, section_text(&lines));
	write_file(app, "labels.json", json_format(labels), 0644);
	export_path(app, "LABELS", path_join(app->meta, "labels.json"));
}

static void add_install(const struct app *app, const struct sections *sections,
			struct section *installs)
{
	const struct section section = sections_joined(sections, "appinstall", app->name);

	if (!section.number)
		return;
	installs->number = installs->number ? installs->number : section.number;
	list_add(&installs->body,
		 { format("\n. %s/" BASE_SCRIPT "\ncd %s", app->meta, app->root), section.number });
	list_each (line, &section.body)
		list_add(&installs->body, *line);
}

static struct app app_new(const char *name, const char *origin, struct build_step *step)
{
	const char *root = path_join(APPS_DIRECTORY, name);
	char *suffix = text_copy(name);

	for (char *c = suffix; *c; c++)
		if (!isalnum((unsigned char)*c))
			*c = '_';
	return (struct app){
		name,	origin,	     root, path_join(root, "scif"), path_join(APPS_DATA, name),
		suffix, .step = step
	};
}

static int check_heading(const struct section *section, struct error *err)
{
	if (!section->options.count)
		return fail(err, "line %u: %%%s names no app; write %%%s NAME", section->number,
			    section->name, section->name);
	if (!app_name_is_valid(section->options.items[0]))
		return fail(err, "line %u: '%s' cannot be the name of an app; " APP_NAME_RULE,
			    section->number, section->options.items[0]);
	if (section->options.count > 1)
		return fail(err, "line %u: %%%s takes only the app's name; leave out '%s'",
			    section->number, section->name, section->options.items[1]);
	return 0;
}

int apps_read(const char *path, const struct sections *sections, struct build_step *step,
	      struct section *installs, struct error *err)
{
	struct words names = { 0 }, exports = { 0 };

	*installs = (struct section){ .name = "appinstall" };
	list_each (section, sections) {
		if (!text_matches(section->name, APP_SECTIONS))
			continue;
		if (check_heading(section, err) < 0)
			return -1;
		if (words_contain(&names, section->options.items[0]))
			continue;
		if (names.count == APPS_MAX)
			return fail(err,
				    "line %u: there are more than the limit of %d apps; split the "
				    "image",
				    section->number, APPS_MAX);

		struct app app = app_new(section->options.items[0],
					 line_origin(path, section->number), step);
		const struct section files = sections_joined(sections, "appfiles", app.name);

		list_add(&names, app.name);
		lay_out(&app);
		add_scripts(&app, sections);
		add_install(&app, sections, installs);
		words_append(&exports, &app.exports);
		if (files_section_read(path, &files, (struct build_action){ .top = app.root }, step,
				       err) < 0)
			return -1;
	}
	if (!names.count)
		return 0;
	list_add(&step->actions, { ACTION_APPEND, path, .destination = ALL_APPS_SCRIPT,
				   .text = format("\n%s", text_join(&exports, "")), .mode = 0755 });
	list_add(&step->actions, { ACTION_WRITE, path, .destination = APPS_SCRIPT_PATH,
				   .text = SHEBANG APPS_SCRIPT, .mode = 0755 });
	return 0;
}
