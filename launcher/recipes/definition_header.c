#include "launcher/recipes/definition_header.h"

#include <strings.h>

#include "launcher/recipes/distributions.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

/* Docker Hub has an official image of each of these names. */
#define PLAIN_DISTRIBUTIONS "almalinux alpine busybox centos debian fedora rockylinux ubuntu"
#define IMAGE_AGENTS "docker* oras oci* localimage"

enum key {
	BOOTSTRAP,
	FROM,
	STAGE,
	REGISTRY,
	NAMESPACE,
	INCLUDE_CMD,
	LIBRARY,
	MIRROR_URL,
	UPDATE_URL,
	OS_VERSION,
	INCLUDE,
	SETOPT,
	KEY_COUNT
};

static const struct {
	const char *name;
	const char *agents; /* those that use the key; NULL for all */
} keys[] = {
	[BOOTSTRAP] = { "Bootstrap", NULL },
	[FROM] = { "From", IMAGE_AGENTS " library" },
	[STAGE] = { "Stage", NULL },
	[REGISTRY] = { "Registry", IMAGE_AGENTS },
	[NAMESPACE] = { "Namespace", IMAGE_AGENTS },
	/* Apptainer ignores this one too, and always keeps the image's command. */
	[INCLUDE_CMD] = { "IncludeCmd", NULL },
	[LIBRARY] = { "Library", "library" },
	[MIRROR_URL] = { "MirrorURL", "debootstrap yum dnf" },
	[UPDATE_URL] = { "UpdateURL", "yum dnf" },
	[OS_VERSION] = { "OSVersion", "debootstrap yum dnf" },
	[INCLUDE] = { "Include", "debootstrap yum dnf" },
	[SETOPT] = { "Setopt", "yum dnf" },
};

struct header {
	struct line values[KEY_COUNT];
	const char *agent; /* the value of Bootstrap, in lower case */
	const char *platform;
};

static const char *value_of(const struct header *header, enum key key)
{
	const char *text = header->values[key].text;

	return text && *text ? text : NULL;
}

static int read_line(const struct line *line, struct header *header, struct error *err)
{
	const char *text = text_trimmed(text_before(line->text, "#"));
	const char *name = text_trimmed(text_before(text, ":"));
	struct words known = { 0 };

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
		list_add(&known, key->name);
		if (strcasecmp(name, key->name) == 0) {
			header->values[key - keys] =
				(struct line){ text_trimmed(strchr(text, ':') + 1), line->number };
			return 0;
		}
	}
	return fail(err, "line %u: the header %s is not supported; berth knows %s", line->number,
		    name, text_join(&known, ", "));
}

static int require(const struct header *header, enum key key, const char *meaning,
		   struct error *err)
{
	return value_of(header, key)
		       ? 0
		       : fail(err, "line %u: Bootstrap: %s needs %s %s: with %s",
			      header->values[BOOTSTRAP].number, header->agent,
			      key == OS_VERSION ? "an" : "a", keys[key].name, meaning);
}

static int start_from_image(const struct header *header, const char *prefix,
			    struct build_stage *stage, struct error *err)
{
	const char *from = value_of(header, FROM);

	if (require(header, FROM, "the image", err) < 0)
		return -1;
	from = after(from, prefix) ? after(from, prefix) : from;
	from = value_of(header, NAMESPACE) ? path_join(value_of(header, NAMESPACE), from) : from;
	from = value_of(header, REGISTRY) ? path_join(value_of(header, REGISTRY), from) : from;
	stage->base = *prefix ? format("%s%s", prefix, after(from, "//") ? from + 2 : from)
			      : path_absolute(from);
	return 0;
}

static int start_from_library(const struct header *header, const char *prefix,
			      struct build_stage *stage, struct error *err)
{
	static const char *const optional[] = { "library://", "/", "library/", "default/" };
	const char *name = value_of(header, FROM), *server = value_of(header, LIBRARY);

	if (require(header, FROM, "the image", err) < 0)
		return -1;
	array_each (part, optional)
		name = after(name, *part) ? after(name, *part) : name;
	if (!text_matches(text_before(name, ":"), PLAIN_DISTRIBUTIONS) ||
	    strstr(name, ":sha256.") || strstr(name, ":sif.") ||
	    (server &&
	     !text_matches(server, "https://library.sylabs.io https://library.sylabs.io/")))
		return fail(err,
			    "line %u: berth cannot reach a library:// server, and %s%s is no plain "
			    "distribution of Sylabs's, for which it would take "
			    "Docker's; pull the SIF elsewhere, and use Bootstrap: localimage",
			    header->values[FROM].number, value_of(header, FROM),
			    server ? format(" at %s", text_without_url_secrets(server)) : "");
	stage->base = format("%s%s", prefix, name);
	list_add(&stage->notices,
		 format("%s: %s takes the place of the library's %s; its packages may differ",
			stage->origin, stage->base, name));
	return 0;
}

/* These values become arguments of the host's tools. */
static int check_words(const struct header *header, struct error *err)
{
	for (enum key key = MIRROR_URL; key <= INCLUDE; key++) {
		const char *value = value_of(header, key);
		bool is_url = key == MIRROR_URL || key == UPDATE_URL;

		if (value && is_url &&
		    !text_matches(value, "http://?* https://?* ftp://?* file:///*"))
			return fail(err,
				    "line %u: %s is no URL; start it with https://, http:// or "
				    "file:///",
				    header->values[key].number, keys[key].name);
		if (value && !is_url && text_matches(value, "-* *[[:blank:],]-*"))
			return fail(err, "line %u: %s holds an option; give only names",
				    header->values[key].number, keys[key].name);
	}
	return 0;
}

static int start_from_packages(const struct header *header, const char *prefix,
			       struct build_stage *stage, struct error *err)
{
	const struct distribution wanted = {
		value_of(header, MIRROR_URL), value_of(header, UPDATE_URL),
		value_of(header, OS_VERSION), value_of(header, INCLUDE),
		value_of(header, SETOPT),     header->platform
	};
	bool is_debian = equal(header->agent, "debootstrap");

	(void)prefix;
	if (require(header, MIRROR_URL, "the address of the packages", err) < 0 ||
	    ((is_debian || distribution_names_version(&wanted)) &&
	     require(header, OS_VERSION, "the release", err) < 0) ||
	    check_words(header, err) < 0)
		return -1;
	list_add(&stage->steps, (is_debian ? debootstrap_step : dnf_step)(&wanted, stage->origin));
	return 0;
}

static const struct agent {
	const char *name;
	int (*start)(const struct header *, const char *prefix, struct build_stage *,
		     struct error *);
	const char *prefix;
} agents[] = {
	{ "docker", start_from_image, "docker://" },
	{ "docker-daemon", start_from_image, "docker-daemon:" },
	{ "docker-archive", start_from_image, "docker-archive:" },
	{ "oras", start_from_image, "oras://" },
	{ "oci", start_from_image, "oci:" },
	{ "oci-archive", start_from_image, "oci-archive:" },
	{ "localimage", start_from_image, "" },
	{ "library", start_from_library, "docker://" },
	{ "debootstrap", start_from_packages, NULL },
	{ "yum", start_from_packages, NULL },
	{ "dnf", start_from_packages, NULL },
	{ "scratch", NULL, NULL },
};

static const struct agent *find_agent(const struct line *bootstrap, struct error *err)
{
	struct words known = { 0 };

	array_each (agent, agents) {
		if (strcasecmp(bootstrap->text, agent->name) == 0)
			return agent;
		list_add(&known, agent->name);
	}
	error_set(err, "line %u: Bootstrap: %s is not supported; use one of %s", bootstrap->number,
		  bootstrap->text, text_join(&known, ", "));
	return NULL;
}

/* Apptainer ignores them too, and many files have kept some from an earlier Bootstrap. */
static void note_unused_keys(const char *path, const struct header *header,
			     struct build_stage *stage)
{
	for (enum key key = 0; key < KEY_COUNT; key++)
		if (value_of(header, key) && keys[key].agents &&
		    !text_matches(header->agent, keys[key].agents))
			list_add(&stage->notices,
				 format("%s: %s has no effect with Bootstrap: %s",
					line_origin(path, header->values[key].number),
					keys[key].name, header->agent));
}

int header_read(const char *path, const struct section *section, const struct recipe *earlier,
		const char *platform, struct build_stage *stage, struct error *err)
{
	struct header header = { .platform = platform };
	const struct line *bootstrap = &header.values[BOOTSTRAP], *from = &header.values[FROM];
	int result = 0;

	list_each (line, &section->body)
		if (result == 0)
			result = read_line(line, &header, err);
	if (!bootstrap->text)
		return result < 0 ? -1
				  : fail(err,
					 "line %u: there is no Bootstrap: before the first "
					 "section; start with Bootstrap: docker and From: IMAGE",
					 section->number);

	/* An unsupported Bootstrap is reported first, as it explains why other keys are unknown. */
	const struct agent *agent = find_agent(bootstrap, err);

	if (!agent || result < 0)
		return -1;
	header.agent = agent->name;
	stage->name = value_of(&header, STAGE);
	stage->origin = line_origin(path, from->number ? from->number : bootstrap->number);
	list_each (other, earlier)
		if (stage->name && other->name && equal(other->name, stage->name))
			return fail(err, "line %u: there is a stage %s already",
				    header.values[STAGE].number, other->name);
	note_unused_keys(path, &header, stage);
	return agent->start ? agent->start(&header, agent->prefix, stage, err) : 0;
}
