#include "images/index/digest_hex.h"

#include "runtime/base/text.h"

const char *digest_hex(const char *digest)
{
	const char *hex = digest ? after(digest, "sha256:") : NULL;

	return hex && strspn(hex, "0123456789abcdef") == 64 && !hex[64] ? hex : NULL;
}
