#include "images/io/base64.h"

#include <openssl/evp.h>

#include "runtime/base/text.h"

const char *base64_encode(const void *data, size_t size)
{
	unsigned char *encoded = allocate_permanent(size / 3 * 4 + 5);

	EVP_EncodeBlock(encoded, data, (int)size);
	return (const char *)encoded;
}

bool base64_decode(const char *text, struct bytes *decoded)
{
	if (!text || strlen(text) > INT_MAX)
		return false;
	decoded->data = allocate_permanent(strlen(text) + 1);

	int size = EVP_DecodeBlock((unsigned char *)decoded->data, (const unsigned char *)text,
				   (int)strlen(text));
	/* The count includes a zero byte for each character of padding. */
	int padding = ends_with(text, "==") ? 2 : ends_with(text, "=");

	if (size < padding)
		return false;
	decoded->size = (size_t)(size - padding);
	decoded->data[decoded->size] = 0;
	return true;
}
