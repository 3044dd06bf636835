#include "images/sif/additions.h"

#include "images/sif/format.h"
#include "images/sif/scripts.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

#define SCRIPTS ".singularity.d"
#define SHEBANG "#!/bin/sh\n"
/* Singularity 2 and early 3 run these action scripts. Later releases bring their own. */
#define ACTION(last_line)                                                                          \
	SHEBANG "for script in /" SCRIPTS "/env/*.sh; do . \"$script\"; done\n" last_line "\n"

struct addition {
	const char *path;
	uint16_t mode;
	const char *text; /* NULL for a directory */
};

static const struct addition mount_points[] = {
	{ "dev", 0755, NULL },		 { "etc", 0755, NULL },	     { "etc/hosts", 0644, "" },
	{ "etc/resolv.conf", 0644, "" }, { "home", 0755, NULL },     { "proc", 0755, NULL },
	{ "root", 0700, NULL },		 { "sys", 0755, NULL },	     { "tmp", 01777, NULL },
	{ "var", 0755, NULL },		 { "var/tmp", 01777, NULL },
};

static const struct addition fixed_scripts[] = {
	{ SCRIPTS "/libs", 0755, NULL },
	{ SCRIPTS "/actions/exec", 0755, ACTION("exec \"$@\"") },
	{ SCRIPTS "/actions/run", 0755, ACTION("exec /" SCRIPTS "/runscript \"$@\"") },
	{ SCRIPTS "/actions/shell", 0755, ACTION("exec /bin/sh \"$@\"") },
	/* Apptainer attaches steps to these two file names: setting a default PATH, and --env. */
	{ SCRIPTS "/env/90-environment.sh", 0755, SHEBANG },
	{ SCRIPTS "/env/99-base.sh", 0755,
	  SHEBANG "# Apptainer's --nv and --rocm put the driver's libraries here.\n"
		  "if [ -n \"${APPTAINER_NAME:-}${SINGULARITY_NAME:-}\" ]; then\n"
		  "  if [ -n \"${LD_LIBRARY_PATH:-}\" ]; then\n"
		  "    LD_LIBRARY_PATH=\"$LD_LIBRARY_PATH:\"\n"
		  "  fi\n"
		  "  export LD_LIBRARY_PATH=\"${LD_LIBRARY_PATH:-}/" SCRIPTS "/libs\"\n"
		  "fi\n" },
};

struct additions {
	const struct merge *merge;
	const struct image_record *record;
	bool from_config;
};

static const char *environment_script(const struct words *env)
{
	struct words lines = { 0 };

	list_add(&lines, SHEBANG);
	list_each (assignment, env) {
		size_t length = strcspn(*assignment, "=");
		const char *name = text_span(*assignment, length);

		if ((*assignment)[length] && *name && !scripts_cannot_carry(*assignment))
			list_add(&lines, format("export %s=%s\n", name,
						text_shell_word(*assignment + length + 1)));
	}
	return text_join(&lines, "");
}

/* OCI_ENTRYPOINT and OCI_CMD tell Apptainer and berth that the command needs no shell. */
static const char *runscript(const struct image_record *config)
{
	bool has_command = config->entrypoint.count || config->cmd.count;

	return format(SHEBANG "OCI_ENTRYPOINT=%s\nOCI_CMD=%s\n"
			      "if [ $# -eq 0 ]; then set -- %s; fi\n"
			      "set -- %s \"$@\"\n"
			      "exec \"$@\"\n",
		      text_single_quoted(text_shell_line(&config->entrypoint)),
		      text_single_quoted(text_shell_line(&config->cmd)),
		      has_command ? text_shell_line(&config->cmd) : "/bin/sh",
		      text_shell_line(&config->entrypoint));
}

static int add(struct entry_sink *sink, const struct addition *addition, struct error *err)
{
	size_t size = addition->text ? strlen(addition->text) : 0;
	auto_stream struct stream *contents =
		addition->text ? stream_from_memory(addition->text, size) : NULL;
	struct layer_entry entry = { .path = addition->path,
				     .attributes = { .kind = contents ? ENTRY_FILE
								      : ENTRY_DIRECTORY,
						     .mode = addition->mode,
						     .size = size } };

	return sink->take(sink, &entry, contents, err);
}

/* Returns false if the image has the path, or if the path's parent is a link or a file there. */
static bool is_wanted(const struct merge *merge, const char *path)
{
	const char *slash = strchr(path, '/');
	const struct node *parent =
		slash ? merge_find(merge, text_span(path, (size_t)(slash - path))) : NULL;

	return !merge_find(merge, path) && (!parent || parent->attributes.kind == ENTRY_DIRECTORY);
}

static int add_scripts(struct entry_sink *sink, const struct image_record *record,
		       struct error *err)
{
	struct layer_entry old_scripts = { .path = SCRIPTS, .attributes.kind = ENTRY_WHITEOUT };
	const struct addition made_scripts[] = {
		{ SCRIPTS "/env/10-docker2singularity.sh", 0755, environment_script(&record->env) },
		{ SCRIPTS "/runscript", 0755, runscript(record) },
		{ SCRIPTS "/labels.json", 0644,
		  record->labels ? json_format(record->labels) : "{}\n" },
	};

	if (sink->take(sink, &old_scripts, NULL, err) < 0)
		return -1;
	array_each (addition, fixed_scripts)
		if (add(sink, addition, err) < 0)
			return -1;
	array_each (addition, made_scripts)
		if (add(sink, addition, err) < 0)
			return -1;
	return 0;
}

static int read_additions(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	const struct additions *self = layer->context;
	const char *config_path = SCRIPTS "/" SIF_CONFIG_NAME;
	const json_t *config = self->record->config;

	array_each (addition, mount_points)
		if (is_wanted(self->merge, addition->path) && add(sink, addition, err) < 0)
			return -1;
	if ((self->from_config || !merge_find(self->merge, SCRIPTS)) &&
	    add_scripts(sink, self->from_config ? self->record : &(struct image_record){ 0 }, err) <
		    0)
		return -1;
	/* The config goes in the root, not in a SIF object, so that derived images keep it. */
	if (config && (self->from_config || is_wanted(self->merge, config_path)))
		return add(sink, &(struct addition){ config_path, 0644, json_format(config) }, err);
	return 0;
}

struct layer additions_layer(const struct merge *merge, const struct image_record *record,
			     bool from_config)
{
	struct additions *additions = allocate_permanent(sizeof *additions);

	*additions = (struct additions){ merge, record, from_config };
	return (struct layer){ .id = "additions", .read = read_additions, .context = additions };
}

int additions_prepare(struct merge *merge, struct error *err)
{
	static const char *const directories[] = { "etc", "var", SCRIPTS };

	array_each (path, directories) {
		const struct node *node = merge_find(merge, *path);

		if (node && node->is_unread && merge_read_path(merge, *path, err) < 0)
			return -1;
	}
	return 0;
}

static int read_labels(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	return add(sink,
		   &(struct addition){ SCRIPTS "/labels.json", 0644, json_format(layer->context) },
		   err);
}

struct layer labels_layer(const json_t *labels)
{
	return (struct layer){ .id = "labels", .read = read_labels, .context = labels };
}
