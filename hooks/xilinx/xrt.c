#include "hooks/xilinx/xrt.h"

#include <strings.h>

#include "hooks/shared/libraries.h"
#include "hooks/shared/protocol.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

#define PREFIX "/opt/xilinx/xrt"
#define CORE "libxrt_core.so.2"

/* What applications link. The rest of an installation is tools and emulators. */
static const char *const public_libraries[] = { CORE, "libxrt_coreutil.so.2", "libxrt++.so.2",
						"libxilinxopencl.so.2" };

/* An image's own programs depend on these, and they on each other. */
static const char never_lent[] = "libc.so.* libm.so.* libdl.so.* librt.so.* libpthread.so.* "
				 "libutil.so.* libresolv.so.* ld-* libstdc++.so.* libgcc_s.so.*";

struct xrt {
	struct library core;
	const char *directory;
	const char *prefix;  /* NULL as a distribution packages it, among the system's libraries */
	const char *release; /* MAJOR.MINOR */
};

static const char *release_of(const char *version)
{
	size_t major = strcspn(version, ".");

	return text_span(version, version[major]
					  ? major + 1 + strspn(version + major + 1, "0123456789")
					  : major);
}

static bool find_xrt(struct system *system, const char *preferred_prefix, struct xrt *xrt)
{
	const char *prefixes[] = { preferred_prefix, PREFIX };

	*xrt = (struct xrt){ 0 };
	array_each (prefix, prefixes)
		if (*prefix && !xrt->core.path)
			xrt->core = system_read(system, format("%s/lib/" CORE, *prefix));
	if (!xrt->core.path)
		xrt->core = system_find(system, CORE);
	if (!xrt->core.path)
		return false;

	const char *version = after(path_name(xrt->core.path), "libxrt_core.so.");

	xrt->directory = path_parent(xrt->core.path);
	xrt->release = release_of(version ? version : "unknown");
	if (text_matches(xrt->directory, "*/lib */lib64") &&
	    !text_matches(xrt->directory, "/lib* /usr/lib* /usr/local/lib*"))
		xrt->prefix = path_parent(xrt->directory);
	return true;
}

static struct libraries public_libraries_of(const struct system *system, const struct xrt *xrt)
{
	struct libraries found = { 0 };

	array_each (name, public_libraries) {
		struct library library = system_read(system, path_join(xrt->directory, *name));

		if (library.path)
			list_add(&found, library);
	}
	return found;
}

/* XRT finds its parts through $XILINX_XRT/lib, and OpenCL finds XRT through the ICD file. */
static void announce(const char *prefix, const struct libraries *own, json_t *answer)
{
	edit_variable(answer, "XILINX_XRT", prefix);
	edit_add(answer, "programDirectories", json_from_text(path_join(prefix, "bin")));
	if (libraries_find(own, "libxilinxopencl.so.2"))
		edit_add(
			answer, "files",
			json_pack("{ss so}", "path", "/etc/OpenCL/vendors/xilinx.icd", "text",
				  json_from_text(format("%s/lib/libxilinxopencl.so.2\n", prefix))));
}

static void enter_libraries(const struct libraries *own, const char *directory, json_t *answer)
{
	list_each (library, own)
		edit_add(answer, "libraries", json_from_text(path_join(directory, library->name)));
}

static void use_images(const struct system *image, const struct xrt *xrt, json_t *answer)
{
	struct libraries own = public_libraries_of(image, xrt);
	const char *prefix = xrt->prefix && ends_with(xrt->directory, "/lib") ? xrt->prefix : NULL;

	if (!prefix)
		edit_link(answer, "/.berth/xrt/lib", xrt->directory);
	enter_libraries(&own, xrt->directory, answer);
	announce(prefix ? prefix : "/.berth/xrt", &own, answer);
	answer_note(answer, format("XRT %s: the image's, in %s", xrt->release, xrt->directory));
}

/* Adds what these need and the image lacks, such as Boost. Returns what cannot be had, or NULL. */
static const char *complete(struct libraries *lent, struct system *host, struct system *image)
{
	for (size_t i = 0; i < lent->count; i++) {
		const struct library library = lent->items[i];

		list_each (name, &library.object.needed)
			if (!libraries_find(lent, *name) && !text_matches(*name, never_lent) &&
			    !system_find(image, *name).path && system_find(host, *name).path)
				list_add(lent, system_find(host, *name));

		const char *unmet = library_missing(&library, lent, image);

		if (unmet || (unmet = library_too_old(&library, lent, image)))
			return unmet;
	}
	return NULL;
}

/* Always at PREFIX, where it covers the image's own and its LD_LIBRARY_PATH. */
static const char *lend_hosts(struct system *host, const struct xrt *xrt, struct system *image,
			      json_t *answer)
{
	struct libraries own = public_libraries_of(host, xrt),
			 lent = public_libraries_of(host, xrt);

	list_add(&host->library_path, xrt->directory);

	const char *unmet = complete(&lent, host, image);

	if (unmet)
		return format("the host's XRT %s cannot load there: %s", xrt->release, unmet);
	if (xrt->prefix) {
		edit_bind(answer, xrt->prefix, PREFIX, "ro");
		enter_libraries(&own, path_join(PREFIX, path_name(xrt->directory)), answer);
	} else {
		edit_add(answer, "mounts",
			 json_pack("{ss ss s[s]}", "type", "tmpfs", "containerPath", PREFIX,
				   "options", "ro"));
	}
	list_each (library, &lent) {
		if (!libraries_find(&own, library->name))
			library_lend(library, LENT_DIRECTORY, answer);
		else if (!xrt->prefix)
			library_lend(library, PREFIX "/lib", answer);
	}
	announce(PREFIX, &own, answer);
	answer_note(answer, format("XRT %s: the host's, from %s", xrt->release, xrt->directory));
	return NULL;
}

int xrt_provide(const json_t *request, const char *driver, bool required, json_t *answer,
		struct error *err)
{
	const char *release = driver ? release_of(driver) : NULL,
		   *wish = getenv_filled("BERTH_XRT"), *obstacle;
	struct system image = system_of_image(request);
	struct xrt images, hosts;
	bool image_has_one = find_xrt(&image, NULL, &images);

	if (wish && strcasecmp(wish, "image") != 0)
		return fail(err, "BERTH_XRT=%s: the only value is image; correct or unset it",
			    wish);
	if (image_has_one && (wish || !release || equal(images.release, release))) {
		use_images(&image, &images, answer);
		return 0;
	}
	if (wish)
		return 0;

	struct system host = system_of_host();

	if (!find_xrt(&host, getenv_filled("XILINX_XRT"), &hosts))
		obstacle = "the host has none to lend";
	else if (release && !equal(hosts.release, release))
		obstacle = format("the host's is %s", hosts.release);
	else if (!(obstacle = lend_hosts(&host, &hosts, &image, answer)))
		return 0;
	error_set(err,
		  "the driver needs XRT %s, the image has %s, and %s; use an image with that XRT "
		  "or like the host's system, or set BERTH_XRT=image to go on as it is",
		  release ? release : "of its own version", image_has_one ? images.release : "none",
		  obstacle);
	if (image_has_one || required)
		return -1;
	answer_warn(answer, err->text);
	return 0;
}
