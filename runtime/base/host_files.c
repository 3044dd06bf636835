#include "runtime/base/host_files.h"

#include <stdlib.h>
#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

const char *find_on_path(const char *programs)
{
	struct words directories =
		text_split(getenv("PATH") ? getenv("PATH") : "/usr/bin:/bin", ':');
	struct words names = text_split(programs, ' ');

	list_each (directory, &directories) {
		list_each (name, &names) {
			const char *path = path_join(path_absolute(*directory), *name);

			if (access(path, X_OK) == 0 && !is_directory(AT_FDCWD, path))
				return path;
		}
	}
	return NULL;
}

const char *host_ca_file(void)
{
	static const char *const bundles[] = { "/etc/ssl/certs/ca-certificates.crt",
					       "/etc/pki/tls/certs/ca-bundle.crt",
					       "/etc/ssl/ca-bundle.pem" };

	array_each (bundle, bundles)
		if (file_exists(AT_FDCWD, *bundle))
			return *bundle;
	return NULL;
}
