#include "images/registry/http.h"

#include <curl/curl.h>
#include <pthread.h>
#include <strings.h>
#include <sys/param.h>

#include "images/io/progress.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/host_files.h"
#include "runtime/base/text.h"

#define RECEIVE_BUFFER_SIZE (256 * KIB)
#define SLOWEST_STORE 20e6 /* bytes a second */
#define CONNECT_SECONDS_MAX 15.0

/* A multi handle keeps its connections open, and serves one thread at a time. */
struct connections {
	CURLM *multi;
	struct connections *next;
};

static struct connections *idle_connections;
static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;

struct transfer {
	struct stream stream;
	struct connections *connections;
	CURL *easy;
	struct curl_slist *headers;
	struct http_response response;
	const char *origin;
	double stall_seconds, deadline;
	struct upload upload;
	uint64_t sent;
	bool paused, done;
	CURLcode result;
	char *received;
	size_t size, room;
	char reason[CURL_ERROR_SIZE];
};

DEFINE_CLEANUP(release_url, CURLU, curl_url_cleanup)

static const char *url_part(const char *base, const char *url, CURLUPart part)
{
	scoped(release_url) CURLU *parsed = curl_url();
	char *value;

	if ((base && curl_url_set(parsed, CURLUPART_URL, base, 0)) ||
	    curl_url_set(parsed, CURLUPART_URL, url, 0) ||
	    curl_url_get(parsed, part, &value, part == CURLUPART_PORT ? CURLU_DEFAULT_PORT : 0))
		return NULL;

	const char *text = text_copy(value);

	curl_free(value);
	return text;
}

const char *url_origin(const char *url)
{
	const char *host = url_part(NULL, url, CURLUPART_HOST),
		   *port = url_part(NULL, url, CURLUPART_PORT);

	return host && port
		       ? format("%s://%s:%s", url_part(NULL, url, CURLUPART_SCHEME), host, port)
		       : NULL;
}

bool url_is_allowed(const struct image_request *settings, const char *url)
{
	const char *origin = url_origin(url), *host = url_part(NULL, url, CURLUPART_HOST);
	const char *address = origin ? after(origin, "http://") : NULL;

	if (!address)
		return origin && after(origin, "https://");
	return text_matches(host, "localhost ?::1?") ||
	       (after(host, "127.") && !host[strspn(host, "0123456789.")]) ||
	       words_contain(&settings->plain_http_hosts, "*") ||
	       words_contain(&settings->plain_http_hosts, host) ||
	       words_contain(&settings->plain_http_hosts, address);
}

const char *url_escaped(const char *text)
{
	char *escaped = curl_easy_escape(NULL, text, 0);
	const char *copy = text_copy(escaped ? escaped : "");

	curl_free(escaped);
	return copy;
}

static size_t on_body(char *data, size_t one, size_t size, void *context)
{
	struct transfer *self = context;

	(void)one;
	/* Without a pause, libcurl would deliver a hundred buffers at once from a fast server. */
	if (self->size >= RECEIVE_BUFFER_SIZE) {
		self->paused = true;
		return CURL_WRITEFUNC_PAUSE;
	}
	if (self->size + size > self->room)
		self->received = reallocate(self->received, self->room = 2 * (self->size + size));
	memcpy(self->received + self->size, data, size);
	self->size += size;
	return size;
}

static size_t on_send(char *data, size_t one, size_t room, void *context)
{
	struct transfer *self = context;
	size_t size = MIN(room, self->upload.size - self->sent);

	(void)one;
	if (self->upload.text)
		memcpy(data, self->upload.text + self->sent, size);
	else if (read_all_at(self->upload.fd, data, size, self->sent) < 0)
		return CURL_READFUNC_ABORT;
	self->sent += size;
	/* Allow extra time at the end: a registry may reread the whole blob before it responds. */
	self->deadline = clock_now() + self->stall_seconds +
			 (self->sent == self->upload.size ? (double)self->sent / SLOWEST_STORE : 0);
	progress_add(size);
	return size;
}

static const char *header_value(const char *line, const char *name)
{
	return strncasecmp(line, name, strlen(name)) == 0 ? text_trimmed(line + strlen(name))
							  : NULL;
}

static size_t on_header(char *data, size_t one, size_t size, void *context)
{
	struct http_response *response = &((struct transfer *)context)->response;
	const char *line = text_span(data, size), *value;

	(void)one;
	if ((value = header_value(line, "Location:")))
		response->location = value;
	else if ((value = header_value(line, "WWW-Authenticate:")))
		response->challenge =
			response->challenge ? format("%s, %s", response->challenge, value) : value;
	else if ((value = header_value(line, "Docker-Content-Digest:")))
		response->digest = value;
	else if ((value = header_value(line, "Content-Type:")))
		response->type = value;
	else if ((value = header_value(line, "ETag:")) ||
		 (!response->validator && (value = header_value(line, "Last-Modified:"))))
		response->validator = value;
	else if ((value = header_value(line, "Content-Range: bytes ")))
		response->from = strtoull(value, NULL, 10);
	return size;
}

int transfer_check_proxy_refusal(const struct http_response *response, struct error *err)
{
	if (response->status == 407)
		return fail(err,
			    "the proxy on the way to %s wants a login of its own; write "
			    "https_proxy and http_proxy as http://USER:PASSWORD@HOST:PORT",
			    response->origin);
	if (response->status != 403 || !response->is_markup)
		return 0;
	return fail(err,
		    "%s answered HTTP 403 with a web page, as a proxy or a firewall does that "
		    "blocks it; ask your site to allow that host, or run berth pull elsewhere",
		    response->origin);
}

/* For HTTPS, a proxy refuses in its response to CONNECT. */
static int fail_tunnel(const struct transfer *self, long status, struct error *err)
{
	struct http_response response = { .status = status, .origin = self->origin };

	if (transfer_check_proxy_refusal(&response, err) < 0)
		return -1;
	error_set(err, "the proxy %s %s (HTTP %ld)",
		  status == 403 ? "does not allow" : "could not reach", self->origin, status);
	err->number = EHOSTUNREACH;
	return -1;
}

static int fail_transfer(const struct transfer *self, struct error *err)
{
	CURLcode code = self->result;
	long tunnel = 0;

	curl_easy_getinfo(self->easy, CURLINFO_HTTP_CONNECTCODE, &tunnel);
	/* A proxy that is only busy is tried again. */
	if (tunnel / 100 == 4 && tunnel != 408 && tunnel != 429)
		return fail_tunnel(self, tunnel, err);
	error_set(err, "%s: %s", self->origin,
		  *self->reason ? self->reason : curl_easy_strerror(code));
	switch (code) {
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
		return fail_advice(err, "name the site's CA certificate as ca_file in berth.json, "
					"or in SSL_CERT_FILE");
	case CURLE_SSL_CONNECT_ERROR:
		return fail_advice(err, "if it has no TLS, allow that with --plain-http");
	case CURLE_COULDNT_RESOLVE_PROXY:
	case CURLE_COULDNT_RESOLVE_HOST:
	case CURLE_COULDNT_CONNECT:
	/* The connect timeout is the only libcurl time limit that is set. */
	case CURLE_OPERATION_TIMEDOUT:
		err->number = EHOSTUNREACH;
		return -1;
	default:
		err->number = ECONNRESET;
		return -1;
	}
}

/* Runs the transfer until part of the body has arrived or the transfer ends. */
static int pump(struct transfer *self, struct error *err)
{
	CURLM *multi = self->connections->multi;
	int count;

	self->deadline = clock_now() + self->stall_seconds;
	self->size = 0;
	if (self->paused) {
		self->paused = false;
		if ((self->result = curl_easy_pause(self->easy, CURLPAUSE_CONT)))
			self->done = true;
	}
	while (!self->done && !self->size) {
		const CURLMsg *message = curl_multi_perform(multi, &count)
						 ? NULL
						 : curl_multi_info_read(multi, &count);

		if (message) {
			self->done = true;
			self->result = message->data.result;
		} else if (!self->size && clock_now() > self->deadline) {
			error_set(err, "%s sent nothing for %g seconds", self->origin,
				  self->stall_seconds);
			err->number = ETIMEDOUT;
			return -1;
		} else if (!self->size) {
			curl_multi_wait(multi, NULL, 0, 200, NULL);
		}
	}
	return !self->size && self->result ? fail_transfer(self, err) : 0;
}

static int read_transfer(struct stream *stream, struct chunk *chunk, struct error *err)
{
	struct transfer *self = (struct transfer *)stream;

	if (!self->size && pump(self, err) < 0)
		return -1;
	*chunk = (struct chunk){ self->received, self->size };
	self->size = 0;
	return 0;
}

static void close_transfer(struct stream *stream)
{
	struct transfer *self = (struct transfer *)stream;

	curl_multi_remove_handle(self->connections->multi, self->easy);
	curl_easy_cleanup(self->easy);
	curl_slist_free_all(self->headers);
	pthread_mutex_lock(&idle_lock);
	self->connections->next = idle_connections;
	idle_connections = self->connections;
	pthread_mutex_unlock(&idle_lock);
	free(self->received);
	free(self);
}

static struct connections *take_connections(void)
{
	pthread_mutex_lock(&idle_lock);

	struct connections *connections = idle_connections;

	if (connections) {
		idle_connections = connections->next;
	} else {
		/* This call is reference-counted but not thread-safe, so it is under the lock. */
		curl_global_init(CURL_GLOBAL_DEFAULT);
		connections = allocate_permanent(sizeof *connections);
		connections->multi = curl_multi_init();
	}
	pthread_mutex_unlock(&idle_lock);
	return connections;
}

static void add_header(struct transfer *self, const char *name, const char *value)
{
	/* A token comes from a server, so cut it at a line break to prevent header injection. */
	if (value)
		self->headers = curl_slist_append(
			self->headers,
			format("%s: %.*s", name, (int)strcspn(value, "\r\n"), value));
}

static void configure(struct transfer *self, const struct http_request *request)
{
	CURL *easy = self->easy;
	/* The libcurl in the make dist tarball knows no CA bundle. */
	const char *ca_file =
		request->settings->ca_file ? request->settings->ca_file : host_ca_file();
	double connect_seconds = self->stall_seconds < CONNECT_SECONDS_MAX ? self->stall_seconds
									   : CONNECT_SECONDS_MAX;

	add_header(self, "Accept", request->accept);
	add_header(self, "Content-Type", request->upload.type);
	add_header(self, "Authorization", request->authorization);
	add_header(self, "Range",
		   request->from ? format("bytes=%ju-", (uintmax_t)request->from) : NULL);
	curl_easy_setopt(easy, CURLOPT_URL, request->url);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, self->headers);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "berth/" BERTH_VERSION);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	/* Each layer has a connection of its own, so HTTP/2 would only add work. */
	curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	/* A tenth less than the stall time, so that libcurl's more exact error comes first. */
	curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)(connect_seconds * 900));
	curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER_SIZE);
	curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, self->reason);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, self);
	curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(easy, CURLOPT_HEADERDATA, self);
	if (request->upload.type) {
		curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
		curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->upload.size);
		curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)RECEIVE_BUFFER_SIZE);
		curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_send);
		curl_easy_setopt(easy, CURLOPT_READDATA, self);
	}
	curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
	curl_easy_setopt(easy, CURLOPT_NOBODY,
			 (long)(request->method && equal(request->method, "HEAD")));
	if (request->form)
		curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->form);
	if (ca_file)
		curl_easy_setopt(easy, CURLOPT_CAINFO, ca_file);
}

struct stream *transfer_start(const struct http_request *request, struct http_response *response,
			      struct error *err)
{
	struct connections *connections = take_connections();
	struct transfer *self = allocate(sizeof *self);
	curl_off_t retry_after = 0;

	*self = (struct transfer){ .stream = { read_transfer, close_transfer },
				   .connections = connections,
				   .easy = curl_easy_init(),
				   .origin = url_origin(request->url),
				   .stall_seconds = request->settings->stall_seconds,
				   .upload = request->upload };
	configure(self, request);
	curl_multi_add_handle(connections->multi, self->easy);
	if (pump(self, err) < 0) {
		close_transfer(&self->stream);
		return NULL;
	}
	*response = self->response;
	response->origin = self->origin;
	response->is_markup =
		self->size && *text_trimmed(text_span(self->received, MIN(self->size, 64))) == '<';
	curl_easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &response->status);
	curl_easy_getinfo(self->easy, CURLINFO_RETRY_AFTER, &retry_after);
	response->retry_after = (double)retry_after;
	if (response->location)
		response->location = url_part(request->url, response->location, CURLUPART_URL);
	return &self->stream;
}
