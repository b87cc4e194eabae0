#include "agent/net/address.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "ports/text/number.h"

static const char unix_prefix[] = "unix:";

static const char *path_of(const struct address *address)
{
	return address->socket.ss_family == AF_UNIX
		       ? ((const struct sockaddr_un *)&address->socket)->sun_path
		       : NULL;
}

static const struct sockaddr *generic(const struct address *address)
{
	return (const struct sockaddr *)&address->socket;
}

bool address_is_one(const char *text)
{
	const char *colon = strrchr(text, ':');
	uint64_t port;

	if (!access(text, F_OK))
		return false;
	return !strcmp(text, "default") || !strncmp(text, unix_prefix, strlen(unix_prefix)) ||
	       (colon && !strchr(text, '/') && parse_number(colon + 1, &port));
}

static int resolve_unix(struct address *address, const char *path, struct error *error)
{
	struct sockaddr_un *socket = (struct sockaddr_un *)&address->socket;

	if (!*path || strlen(path) >= sizeof(socket->sun_path))
		return fail(error, "%s: a socket's path must have 1 to %zu bytes", address->text,
			    sizeof(socket->sun_path) - 1);
	socket->sun_family = AF_UNIX;
	memcpy(socket->sun_path, path, strlen(path));
	address->size = sizeof(*socket);
	return 0;
}

int address_resolve(struct address *address, const char *text, struct error *error)
{
	text = strcmp(text, "default") ? text : CONFIG_ADDRESS;
	*address = (struct address){ .text = text };
	if (!strncmp(text, unix_prefix, strlen(unix_prefix)))
		return resolve_unix(address, text + strlen(unix_prefix), error);

	const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
	int brackets = text[0] == '[' && colon && colon[-1] == ']';
	struct addrinfo *found, *chosen;
	char host[NI_MAXHOST] = "127.0.0.1";
	uint64_t number;

	if (!parse_number(port, &number) || number > UINT16_MAX)
		return fail(error, "\"%s\" is not an address: expected HOST:PORT or unix:PATH",
			    text);
	if (colon && colon > text)
		snprintf(host, sizeof(host), "%.*s", (int)(colon - text) - 2 * brackets,
			 text + brackets);

	int result =
		getaddrinfo(host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);

	if (result)
		return fail(error, "cannot look up %s: %s", host, gai_strerror(result));
	/* IPv4 where a name has both, so that an agent and its client choose alike. */
	for (chosen = found; chosen->ai_family != AF_INET && chosen->ai_next;)
		chosen = chosen->ai_next;
	memcpy(&address->socket, chosen->ai_addr, chosen->ai_addrlen);
	address->size = chosen->ai_addrlen;
	freeaddrinfo(found);
	return 0;
}

bool address_is_local(const struct address *address)
{
	const struct sockaddr_in *v4 = (const struct sockaddr_in *)&address->socket;
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)&address->socket;

	if (v4->sin_family == AF_INET)
		return ntohl(v4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return path_of(address) ||
	       !memcmp(&v6->sin6_addr, &in6addr_loopback, sizeof(v6->sin6_addr));
}

bool address_includes(const struct address *wide, const struct address *narrow)
{
	const struct sockaddr_in *a = (const struct sockaddr_in *)&wide->socket;
	const struct sockaddr_in *b = (const struct sockaddr_in *)&narrow->socket;

	return a->sin_family == AF_INET && b->sin_family == AF_INET &&
	       a->sin_addr.s_addr == htonl(INADDR_ANY) && a->sin_port == b->sin_port;
}

static int open_socket(const struct address *address)
{
	return socket(address->socket.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

int address_connect(const struct address *address)
{
	int fd = open_socket(address);

	if (fd < 0 || !connect(fd, generic(address), address->size) || errno == EINPROGRESS)
		return fd;

	int cause = errno;

	close(fd);
	errno = cause;
	return -1;
}

/* Asked with a datagram socket, which an agent that is listening never sees as a client. */
static void remove_if_stale(const struct address *address)
{
	struct stat status;

	if (lstat(path_of(address), &status) || !S_ISSOCK(status.st_mode))
		return;

	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return;
	if (connect(fd, generic(address), address->size) && errno == ECONNREFUSED)
		address_unlink(address);
	close(fd);
}

int address_listen(struct address *address, struct error *error)
{
	int fd = open_socket(address);

	if (fd < 0)
		return fail(error, "cannot listen at %s: %m", address->text);
	if (path_of(address))
		remove_if_stale(address);
	else
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	/* No one can connect before listen(), so the file's first mode does no harm. */
	if (bind(fd, generic(address), address->size) ||
	    (path_of(address) && chmod(path_of(address), S_IRUSR | S_IWUSR)) ||
	    listen(fd, SOMAXCONN)) {
		error_set(error, "cannot listen at %s: %m", address->text);
		close(fd);
		return -1;
	}
	if (!path_of(address))
		getsockname(fd, (struct sockaddr *)&address->socket, &address->size);
	return fd;
}

void address_unlink(const struct address *address)
{
	if (path_of(address))
		unlink(path_of(address));
}

const char *address_describe(const struct address *address, char *text, size_t size)
{
	bool is_v6 = address->socket.ss_family == AF_INET6;
	char host[64], port[8];

	if (path_of(address) || getnameinfo(generic(address), address->size, host, sizeof(host),
					    port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV))
		return address->text;
	snprintf(text, size, "%s%s%s:%s", is_v6 ? "[" : "", host, is_v6 ? "]" : "", port);
	return text;
}
