#include "runtime/host/libmount_loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>

#include "runtime/base/say.h"

static struct libmount functions;
static bool is_loaded;

static void load(void)
{
	void *library = dlopen("libmount.so.1", RTLD_LAZY);

	is_loaded = library;
#define RESOLVE(name) is_loaded = is_loaded && (functions.name = dlsym(library, "mnt_" #name));
	LIBMOUNT_FUNCTIONS(RESOLVE)
#undef RESOLVE
	if (!is_loaded)
		say_error("cannot read the mount table: %s; install libmount, from util-linux",
			  dlerror());
}

const struct libmount *libmount_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return is_loaded ? &functions : (errno = ELIBACC, NULL);
}
