#include "images/registry/repository.h"

int repository_refuse_schema_1(struct error *err)
{
	return fail(err,
		    "it has a manifest of Docker's obsolete schema 1; choose a newer tag, or "
		    "convert it with skopeo copy docker://NAME oci-archive:FILE, and run FILE");
}
