#include "images/signing/findings.h"

#define ASK "ask its maker for a signature by %s"

int finding_refuse(enum finding finding, const struct keys *keys, struct error *err)
{
	const char *wanted = keys_describe(keys);

	switch (finding) {
	case FOUND_NOTHING:
		return fail(err, "it is not signed; " ASK, wanted);
	case FOUND_UNREADABLE:
		return fail(err,
			    "its signature is damaged, or of an unknown kind; get the image "
			    "again, or " ASK,
			    wanted);
	case FOUND_PGP:
		return fail(err, "it has a PGP signature, which berth does not support; " ASK,
			    wanted);
	case FOUND_KEYLESS:
		return fail(err, "it has a keyless signature, which berth does not support; " ASK,
			    wanted);
	case FOUND_OTHER_KEY:
		return fail(err,
			    "its signature was not made with %s, or is damaged; check the key, or "
			    "ask the image's maker",
			    wanted);
	case FOUND_OTHER_IMAGE:
		return fail(err, "its signature is for another image; " ASK, wanted);
	case FOUND_ADDITION:
		return fail(err, "its signature does not cover all that it holds, such as an "
				 "overlay that was added later; have it signed again");
	default:
		return fail(err, "it was changed after it was signed; get a good copy");
	}
}
