#include "hooks/xilinx/xrt.h"

#include <strings.h>

#include "hooks/shared/libraries.h"
#include "hooks/shared/nodes.h"
#include "hooks/shared/protocol.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

#define PREFIX "/opt/xilinx/xrt"
#define CORE "libxrt_core.so.2"
#define OPENCL "libxilinxopencl.so.2"
/*
 * XRT loads its modules from below its prefix. Before this release it always looks in lib,
 * whichever directory it was installed in.
 */
#define FIRST_RELEASE_WITH_LIBDIR "2.20"

static const char *const library_directories[] = { "lib", "lib64", ("lib/" MULTIARCH) };

/* The libraries that applications link. The rest of an installation is tools and emulators. */
static const char *const public_libraries[] = { CORE, "libxrt_coreutil.so.2", "libxrt++.so.2",
						OPENCL };
static const char *const emulators[] = { "libxrt_hwemu.so.2", "libxrt_swemu.so.2" };

/* Never inject these: the image's programs depend on them, and they depend on each other. */
static const char never_injected[] =
	"libc.so.* libm.so.* libdl.so.* librt.so.* libpthread.so.* "
	"libutil.so.* libresolv.so.* ld-* libstdc++.so.* libgcc_s.so.*";

struct xrt {
	struct library core;
	const char *prefix, *libdir; /* such as /usr and lib64 */
	const char *directory;	     /* prefix and libdir joined */
	/* Set if XRT is installed among the system's libraries, as distributions package it. */
	bool is_packaged;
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
		array_each (libdir, library_directories)
			if (*prefix && !xrt->core.path)
				xrt->core = system_read(system,
							format("%s/%s/" CORE, *prefix, *libdir));
	if (!xrt->core.path)
		xrt->core = system_find(system, CORE);
	if (!xrt->core.path)
		return false;

	const char *version = after(path_name(xrt->core.path), "libxrt_core.so.");

	xrt->directory = path_parent(xrt->core.path);
	xrt->release = release_of(version ? version : "unknown");
	xrt->libdir = ends_with(xrt->directory, "/lib/" MULTIARCH) ? "lib/" MULTIARCH
								   : path_name(xrt->directory);
	xrt->prefix = path_normal(xrt->directory, strchr(xrt->libdir, '/') ? "../.." : "..");
	xrt->is_packaged = text_matches(xrt->prefix, "/ /usr /usr/local") ||
			   !text_matches(xrt->libdir, "lib lib64 lib/*");
	return true;
}

/* Returns the directory below $XILINX_XRT in which XRT looks for its modules. */
static const char *expected_libdir(const struct xrt *xrt)
{
	return strverscmp(xrt->release, FIRST_RELEASE_WITH_LIBDIR) < 0 ? "lib" : xrt->libdir;
}

static struct libraries public_libraries_of(struct system *system, const struct xrt *xrt)
{
	struct libraries found = { 0 };

	array_each (name, public_libraries) {
		struct library library = system_read(system, path_join(xrt->directory, *name));

		if (library.path)
			list_add(&found, library);
	}
	return found;
}

static void add_to_loader_cache(const struct libraries *own, const char *directory, json_t *answer)
{
	list_each (library, own)
		edit_add(answer, "libraries", json_from_text(path_join(directory, library->name)));
}

static void add_file(const char *path, const char *text, json_t *answer)
{
	edit_add(answer, "files", json_pack("{ss so}", "path", path, "text", json_from_text(text)));
}

/* Does what XRT's setup.sh would do, for an installation that the job sees at prefix. */
static void set_up_environment(const struct xrt *xrt, const char *prefix, const char *libdir,
			       const struct libraries *own, json_t *answer)
{
	const char *directory = path_join(prefix, libdir);
	bool is_misplaced = !equal(libdir, expected_libdir(xrt));

	if (is_misplaced)
		edit_link(answer, "/.berth/xrt/lib", directory);
	edit_variable(answer, "XILINX_XRT", is_misplaced ? "/.berth/xrt" : prefix);
	edit_add(answer, "programDirectories", json_from_text(path_join(prefix, "bin")));
	if (libraries_find(own, OPENCL))
		add_file("/etc/OpenCL/vendors/xilinx.icd", format("%s/" OPENCL "\n", directory),
			 answer);
}

static void add_python_path(const json_t *request, const char *directory, json_t *answer)
{
	const char *present = json_text_at(request, "python_path");
	struct words entries = present ? text_split(present, ':') : (struct words){ 0 };

	if (words_contain(&entries, directory))
		return;
	list_add(&entries, directory);
	edit_variable(answer, "PYTHONPATH", text_join(&entries, ":"));
}

static bool has_python(struct system *system, const struct xrt *xrt)
{
	return !xrt->is_packaged && system_resolve(system, path_join(xrt->prefix, "python"));
}

static void use_image_xrt(const json_t *request, struct system *image, const struct xrt *xrt,
			  json_t *answer)
{
	struct libraries own = public_libraries_of(image, xrt);

	add_to_loader_cache(&own, xrt->directory, answer);
	set_up_environment(xrt, xrt->prefix, xrt->libdir, &own, answer);
	if (has_python(image, xrt))
		add_python_path(request, path_join(xrt->prefix, "python"), answer);
	answer_note(answer, format("XRT %s: the image's, in %s", xrt->release, xrt->directory));
}

/*
 * Adds the host's copies of dependencies that the image lacks, such as Boost. Returns a message
 * about a dependency that cannot be met, or NULL.
 */
static const char *add_dependencies(struct libraries *injected, struct system *host,
				    struct system *image)
{
	for (size_t i = 0; i < injected->count; i++) {
		const struct library library = injected->items[i];

		list_each (name, &library.object.needed)
			if (!libraries_find(injected, *name) &&
			    !text_matches(*name, never_injected) &&
			    !system_find(image, *name).path && system_find(host, *name).path)
				list_add(injected, system_find(host, *name));

		const char *unmet = library_missing(&library, injected, image);

		if (unmet || (unmet = library_too_old(&library, injected, image)))
			return unmet;
	}
	return NULL;
}

/*
 * A packaged XRT has bindings for the system's Python, so look only there. Listing all Python
 * directories would take as long as the rest of the hook.
 */
static struct words packaged_bindings(const struct xrt *xrt)
{
	const char *python = path_real("/usr/bin/python3");
	const char *minor = python ? after(path_name(python), "python3.") : NULL;

	minor = minor ? minor : "*";
	return paths_matching(
		format("%s/{lib/python3/dist,lib{,64}/python3.%s/{dist,site}}-packages/"
		       "pyxrt{,.cpython-3%s{,m}-" MULTIARCH "}.so",
		       xrt->prefix, minor, minor));
}

/* Gathers the scattered files of a packaged XRT into an installation with Xilinx's layout. */
static void assemble_packaged(const json_t *request, const struct xrt *xrt,
			      const struct libraries *own, json_t *answer)
{
	const char *directory = path_join(PREFIX, expected_libdir(xrt)),
		   *modules = path_join(xrt->directory, "xrt");
	struct words bindings = packaged_bindings(xrt);

	edit_empty_directory(answer, PREFIX);
	list_each (library, own)
		library_inject(library, directory, answer);
	if (is_directory(AT_FDCWD, modules))
		edit_bind(answer, modules, path_join(directory, "xrt"), "ro");
	list_each (binding, &bindings)
		edit_bind(answer, *binding, path_join(PREFIX "/python", path_name(*binding)), "ro");
	if (bindings.count)
		add_python_path(request, PREFIX "/python", answer);
	/* Job scripts usually start by sourcing setup.sh. */
	add_file(PREFIX "/setup.sh", "export XILINX_XRT=" PREFIX "\n", answer);
	set_up_environment(xrt, PREFIX, expected_libdir(xrt), own, answer);
}

/*
 * The host's XRT always goes at PREFIX, where it hides the image's XRT even from the image's
 * LD_LIBRARY_PATH.
 */
static const char *inject_host_xrt(const json_t *request, struct system *host,
				   const struct xrt *xrt, enum xrt_purpose purpose,
				   struct system *image, json_t *answer)
{
	struct libraries own = public_libraries_of(host, xrt), injected = { 0 };

	array_each (name, emulators) {
		struct library emulator =
			purpose == XRT_TO_EMULATE
				? system_read(host, path_join(xrt->directory, *name))
				: (struct library){ 0 };

		if (emulator.path)
			list_add(&own, emulator);
	}
	list_each (library, &own)
		list_add(&injected, *library);
	list_add(&host->library_path, xrt->directory);

	const char *unmet = add_dependencies(&injected, host, image);

	if (unmet)
		return format("the host's XRT %s cannot load there: %s", xrt->release, unmet);
	list_each (library, &injected)
		if (!libraries_find(&own, library->name))
			library_inject(library, INJECTED_DIRECTORY, answer);
	if (xrt->is_packaged) {
		assemble_packaged(request, xrt, &own, answer);
	} else {
		edit_bind(answer, xrt->prefix, PREFIX, "ro");
		add_to_loader_cache(&own, path_join(PREFIX, xrt->libdir), answer);
		set_up_environment(xrt, PREFIX, xrt->libdir, &own, answer);
	}
	if (has_python(host, xrt))
		add_python_path(request, PREFIX "/python", answer);
	answer_note(answer, format("XRT %s: the host's, from %s", xrt->release, xrt->directory));
	return NULL;
}

int xrt_inject(const json_t *request, const char *driver, enum xrt_purpose purpose, json_t *answer,
	       struct error *err)
{
	const char *release = driver ? release_of(driver) : NULL,
		   *forced = getenv_filled("BERTH_XRT"), *problem;
	struct system image = system_of_image(request, answer);
	struct xrt image_xrt, host_xrt;
	bool image_has_one = find_xrt(&image, NULL, &image_xrt);

	if (forced && strcasecmp(forced, "image") != 0)
		return fail(err, "BERTH_XRT=%s: the only value is image; correct or unset it",
			    forced);
	if (image_has_one && (forced || !release || equal(image_xrt.release, release))) {
		use_image_xrt(request, &image, &image_xrt, answer);
		return 0;
	}
	if (forced)
		return 0;

	struct system host = system_of_host();

	if (!find_xrt(&host, getenv_filled("XILINX_XRT"), &host_xrt))
		problem = "the host has none to lend";
	else if (release && !equal(host_xrt.release, release))
		problem = format("the host's is %s", host_xrt.release);
	else if (!(problem = inject_host_xrt(request, &host, &host_xrt, purpose, &image, answer)))
		return 0;
	if (purpose == XRT_TO_EMULATE) {
		answer_warn(answer, format("the image has no XRT to emulate with, and %s; use an "
					   "image with XRT",
					   problem));
		return 0;
	}
	error_set(err,
		  "the driver needs XRT %s, the image has %s, and %s; use an image with that XRT "
		  "or like the host's system, or set BERTH_XRT=image to go on as it is",
		  release ? release : "of its own version",
		  image_has_one ? image_xrt.release : "none", problem);
	if (image_has_one || purpose == XRT_TO_LOAD)
		return -1;
	answer_warn(answer, err->text);
	return 0;
}
