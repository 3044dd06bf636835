#include "runtime/host/libmount_loader.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

#include "runtime/base/say.h"

static struct libmount functions;

static void load(void)
{
	void *library = dlopen("libmount.so.1", RTLD_LAZY);
	bool is_loaded = library;

#define RESOLVE(name) is_loaded = is_loaded && (functions.name = dlsym(library, "mnt_" #name));
	LIBMOUNT_FUNCTIONS(RESOLVE)
#undef RESOLVE
	if (is_loaded)
		return;
	say_error("cannot read the mount table: %s; install libmount, from util-linux", dlerror());
	_exit(STATUS_FAILED);
}

const struct libmount *libmount_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return &functions;
}
