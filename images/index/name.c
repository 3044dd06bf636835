#include "images/index/name.h"

#include <errno.h>
#include <strings.h>

#include "images/index/platform.h"
#include "images/index/reference.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/spelling.h"
#include "runtime/base/text.h"

const char *url_without_secrets(const char *url)
{
	const char *scheme_end = strstr(url, "://");
	const char *host = scheme_end ? scheme_end + 3 : url;
	const char *at = memrchr(host, '@', strcspn(host, "/?#"));
	const char *rest = at ? at + 1 : host;

	return format("%.*s%.*s", (int)(host - url), url, (int)strcspn(rest, "?#"), rest);
}

/* Returns a text that changes whenever the file does. */
static const char *stamp(const char *path)
{
	struct stat s;

	if (stat(path, &s) < 0)
		return "none";
	return file_stamp(&s);
}

/* The record of a directory that is used in place depends only on its Apptainer scripts. */
static const char *scripts_stamp(const char *root)
{
	const char *scripts = path_join(root, ".singularity.d/env");
	uint64_t hash = text_hash(stamp(path_join(root, ".singularity.d/runscript")), 0);
	struct words names;

	directory_names(AT_FDCWD, scripts, &names);
	list_each (name, &names)
		hash = text_hash(stamp(path_join(scripts, *name)), hash);
	return format("%s-%jx", stamp(root), (uintmax_t)hash);
}

static bool is_layout(const char *path)
{
	return file_exists(AT_FDCWD, path_join(path, "oci-layout")) ||
	       file_exists(AT_FDCWD, path_join(path, "manifest.json")) ||
	       file_exists(AT_FDCWD, path_join(path, "index.json"));
}

static int name_path(const char *path, const char *tag, struct image_name *name, struct error *err)
{
	const char *real = path_real(path), *identity;

	if (!real)
		return fail_errno(err, "image %s", path);
	*name = (struct image_name){ .path = real, .tag = tag };
	if (!is_directory(AT_FDCWD, real)) {
		name->kind = IMAGE_FILE;
		identity = stamp(real);
	} else if (is_layout(real)) {
		name->kind = IMAGE_LAYOUT;
		identity = format("%s-%s", stamp(path_join(real, "index.json")),
				  stamp(path_join(real, "manifest.json")));
	} else if (!tag) {
		name->kind = IMAGE_DIRECTORY;
		identity = scripts_stamp(real);
	} else {
		return fail(err, "image %s is no OCI layout, so it has no tag '%s'", path, tag);
	}
	name->text = tag ? format("%s:%s", real, tag) : real;
	name->key = format("file:%s:%s", identity, tag ? tag : "");
	return 0;
}

/*
 * Tries the whole word as a path, then as PATH:TAG. A tag may hold colons too, as in
 * saved.tar:python:3.12.
 */
static bool split_path(const char *word, const char **path, const char **tag)
{
	*path = word;
	*tag = NULL;
	if (file_exists(AT_FDCWD, word))
		return true;
	for (const char *colon = word; (colon = strchr(colon, ':')) && colon[1]; colon++) {
		const char *head = text_span(word, (size_t)(colon - word));
		/* A project directory called python does not make python:3.12 a path. */
		bool is_bare =
			!strchr(head, '/') && is_directory(AT_FDCWD, head) && !is_layout(head);

		if (!is_bare && file_exists(AT_FDCWD, head)) {
			*path = head;
			*tag = colon + 1;
			return true;
		}
	}
	return false;
}

static bool looks_like_path(const char *word)
{
	const char *untagged = text_before(word, ":");
	const char *first = text_before(word, "/");

	return strchr("/.~", *word) ||
	       text_matches(untagged, "*.sif *.simg *.img *.tar *.tgz *.gz *.xz *.zst *.bz2 *.sqsh "
				      "*.sqfs *.squashfs *.oci *.def *.sh *.py */") ||
	       (strchr(word, '/') && is_directory(AT_FDCWD, first));
}

static int no_such_path(const char *word, struct error *err)
{
	const char *path = text_before(word, ":"), *nearest;
	struct words siblings;

	if (file_exists(AT_FDCWD, word) || errno != ENOENT)
		return fail_errno(err, "image %s", word);
	error_set_errno(err, "image %s", word);
	directory_names(AT_FDCWD, path_parent(path), &siblings);
	if ((nearest = text_nearest(path_name(path), &siblings)))
		return fail_advice(err, "did you mean %s?", path_join(path_parent(path), nearest));
	return fail_advice(err, "check the path, or write docker://NAME for a registry's image");
}

static const char *after_any(const char *word, const char *prefixes)
{
	struct words list = text_split(prefixes, ' ');

	list_each (prefix, &list)
		if (strncasecmp(word, *prefix, strlen(*prefix)) == 0)
			return word + strlen(*prefix);
	return NULL;
}

static int name_reference(const char *word, const char *default_registry, struct image_name *name,
			  struct error *err)
{
	struct reference reference;

	if (reference_parse(word, default_registry, &reference, err) < 0)
		return -1;
	*name = (struct image_name){ .kind = IMAGE_REGISTRY,
				     .text = reference.text,
				     .key = reference.text,
				     .tag = reference.tag,
				     .registry = reference.registry,
				     .repository = reference.repository,
				     .digest = reference.digest };
	return 0;
}

/* Without a tag, docker save would write every tag of the repository. */
static int name_in_daemon(const char *word, struct image_name *name, struct error *err)
{
	struct reference reference;
	bool is_id = strlen(word) >= 12 && !word[strspn(word, "0123456789abcdef")];

	if (!is_id && !digest_hex(word) && reference_parse(word, "localhost", &reference, err) < 0)
		return -1;

	const char *text = format(DAEMON_PREFIX "%s%s", word,
				  is_id || strpbrk(path_name(word), ":@") ? "" : ":latest");

	*name = (struct image_name){ IMAGE_DAEMON, .text = text, .key = text };
	return 0;
}

static int classify(const char *word, const char *default_registry, struct image_name *name,
		    struct error *err)
{
	const char *rest, *path, *tag;

	if (!*word)
		return fail(err, "the image's name is empty; is a variable unset?");
	if ((rest = after_any(word, "docker:// oras://")))
		return name_reference(rest, default_registry, name, err);
	if ((rest = after_any(word, DAEMON_PREFIX " docker-daemon:")))
		return name_in_daemon(rest, name, err);
	if (after_any(word, "https:// http://")) {
		const char *text = url_without_secrets(word);

		*name = (struct image_name){ .kind = IMAGE_URL, .text = text, .url = word };
		name->key = format("%s %jx", text, (uintmax_t)text_hash(strchrnul(word, '?'), 0));
		return 0;
	}
	rest = after_any(word, "oci:// oci-archive:// docker-archive:// oci: oci-archive: "
			       "docker-archive:");
	if (split_path(rest ? rest : word, &path, &tag))
		return name_path(path, tag, name, err);
	if (!rest && strstr(word, "://"))
		return fail(err,
			    "image %s: berth reads docker://, docker-daemon://, oras://, https:// "
			    "and paths only",
			    url_without_secrets(word));
	if (rest || looks_like_path(word))
		return no_such_path(rest ? rest : word, err);
	if (!digest_hex(word) && after(word, "sha256:"))
		return fail(err,
			    "image %s: no stored image has a digest that starts so, or several "
			    "have; see berth image list",
			    word);
	if (!digest_hex(word))
		return name_reference(word, default_registry, name, err);
	*name = (struct image_name){ IMAGE_DIGEST, .text = word, .key = word, .digest = word };
	return 0;
}

int image_name_parse(const char *word, const char *default_registry, const char *platform,
		     struct image_name *name, struct error *err)
{
	if (classify(word, default_registry, name, err) < 0)
		return -1;
	/* The key includes the platform: one library may serve nodes of two architectures. */
	name->key = format("%s %s", name->key, platform ? platform : platform_of_host());
	return 0;
}

bool image_name_of_origin(const char *reference, struct image_name *name)
{
	struct error ignored;

	/* A registry's name is stored in full, so it holds a slash. */
	if (!reference || *reference == '/' || !strchr(reference, '/'))
		return false;
	return image_name_parse(strstr(reference, "://") ? reference
							 : format("docker://%s", reference),
				NULL, NULL, name, &ignored) == 0;
}
