#include "agent/server/peers.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/compact/frame.h"
#include "agent/server/peer_commands.h"
#include "decode/base/bytes.h"

enum {
	GRACE_MS = 100, /* for a client's first commands, before it is taken to want summaries */
	AUTH_MS = 5000,
	LINGER_MS = 2000,      /* for a client that takes nothing, once the stream has ended */
	MAX_UNAUTHORISED = 64, /* peers yet to show a token; a new peer replaces the oldest */
	WRITES_PER_TURN = 16,
	/*
	 * So that clients cannot keep the agent busy: each is read 50 times a second, and a client
	 * that wants history waits while the others have had more than this much time's worth.
	 */
	READ_COST_MS = 20,
	READ_BURST_MS = 2000,
	RESEND_BURST_MS = 4000,
};

#define NO_SLOT "too many clients; see --max-clients"

static void free_peer(uv_handle_t *handle)
{
	struct peer *peer = handle->data;

	close(peer->fd);
	tailor_fini(&peer->tailor);
	free(peer);
}

static void rest_if_alone(struct peers *peers)
{
	for (const struct peer *at = peers->first; at; at = at->next)
		if (peer_is_served(at))
			return;
	if (peers->rests_when_alone)
		requests_rest(&peers->feed->requests);
}

static void close_peer(struct peer *peer)
{
	struct peers *peers = peer->peers;
	struct peer **link = &peers->first;

	peer_set_sample_period(peer, 0);
	feed_unsubscribe(peers->feed, &peer->stream);
	while (*link != peer)
		link = &(*link)->next;
	*link = peer->next;
	if (marks_release(&peers->marks, &peer->scope))
		requests_add_mark(&peers->feed->requests, marks_label(&peers->marks),
				  (struct command_end){ 0 });
	rest_if_alone(peers);
	peers->has_dialled &= !peer->is_dialled;
	uv_close((uv_handle_t *)&peer->poll, free_peer);
}

/* Returns whether a slot is free, if need be by closing the oldest client that has hung up. */
static bool find_slot(struct peers *peers, bool may_close)
{
	struct peer *silent = NULL;
	size_t used = 0;

	for (struct peer *at = peers->first; at; at = at->next) {
		used += at->has_slot;
		if (at->has_slot && (at->has_hung_up || at->state == PEER_LEAVING))
			silent = at;
	}
	if (used >= peers->limit && silent && may_close)
		close_peer(silent);
	return used < peers->limit || silent;
}

static void admit(struct peer *peer)
{
	peer->has_slot = !peer->is_dialled && find_slot(peer->peers, true);
	if (peer->has_slot || peer->is_dialled)
		peer_set_state(peer, PEER_CHOOSING);
	else
		peer_complain(peer, NO_SLOT, true);
}

/* Returns false if the connection has failed. */
static bool receive(struct peer *peer)
{
	ssize_t got = recv(peer->fd, peer->input + peer->received,
			   sizeof(peer->input) - peer->received, 0);

	if (got < 0)
		return errno == EAGAIN || errno == EINTR;
	/* The client may have closed only its own direction, as nc does, and still be reading. */
	peer->has_hung_up = !got;
	/* Only a write shows which, and the next window's may be long in coming. */
	if (!got && peer->state == PEER_SUBSCRIBED && peer->peers->rests_when_alone &&
	    !peer->reply[0])
		peer_ping(peer);
	allowance_spend(&peer->reads, READ_COST_MS);
	peer->received += (size_t)got;
	peer_take_input(peer, admit);
	return true;
}

static size_t refill(struct peer *peer)
{
	struct feed *feed = peer->peers->feed;
	size_t size = strlen(peer->reply);

	memcpy(peer->output, peer->reply, size);
	peer->reply[0] = '\0';
	if (size || peer->state != PEER_SUBSCRIBED)
		return size;
	if (peer->owes_announcement) {
		peer->owes_announcement = false;
		return (size_t)(stpcpy(peer->output, COMPACT_ANNOUNCEMENT_LINE) - peer->output);
	}
	/* Samples go first, so that `end` is last. They yield while windows pile up behind them. */
	if (peer->sample_period && !feed_is_behind(feed, &peer->stream))
		size = feed_read(feed, &peer->samples, peer->output);
	while (!size && (size = feed_read(feed, &peer->stream, peer->output)))
		size = tailor_rewrite(&peer->tailor, peer->output, size);
	return size;
}

/* Returns false if the connection has failed. */
static bool transmit(struct peer *peer)
{
	for (int writes = 0;; writes++) {
		if (peer->sent == peer->filled) {
			peer->sent = 0;
			peer->filled = refill(peer);
		}
		if (!peer->filled || writes == WRITES_PER_TURN)
			return true;

		ssize_t sent = send(peer->fd, peer->output + peer->sent, peer->filled - peer->sent,
				    MSG_NOSIGNAL);

		if (sent < 0)
			return errno == EAGAIN || errno == EINTR;
		peer->sent += (size_t)sent;
		if (peer->state == PEER_SUBSCRIBED)
			peer->since = uv_now(peer->peers->loop);
	}
}

/* Whether the other end has closed both directions. */
static bool has_gone(const struct peer *peer)
{
	struct pollfd state = { .fd = peer->fd };

	return peer->has_hung_up && poll(&state, 1, 0) > 0;
}

static bool is_finished(struct peer *peer)
{
	struct feed *feed = peer->peers->feed;
	uint64_t idle = uv_now(peer->peers->loop) - peer->since;
	bool is_stuck = peer->filled && idle > (peer->is_lossless ? FEED_STALL_MS : LINGER_MS);

	if (peer->state == PEER_LEAVING)
		return !peer->filled || is_stuck;
	if (peer->state == PEER_HOLDING)
		return peer->has_hung_up || feed->is_closed;
	if (peer->state != PEER_SUBSCRIBED)
		return false;
	if (has_gone(peer))
		return true;
	return peer->filled ? is_stuck && feed->is_closed
			    : feed_is_done(feed, &peer->stream, false);
}

/* A new client that wants nothing of the past never waits. */
static bool may_subscribe(const struct peer *peer)
{
	struct peers *peers = peer->peers;

	if (peer->state == PEER_LEAVING)
		return false;
	return (peer->state == PEER_CHOOSING &&
		peer->first_window >= feed_open_window(peers->feed)) ||
	       peers->feed->is_closed || allowance_is_left(&peers->resends, RESEND_BURST_MS);
}

static void on_ready(uv_poll_t *poll, int status, int events);

static void serve(struct peer *peer)
{
	uint64_t waited = uv_now(peer->peers->loop) - peer->since;
	bool may_read = !peer->has_hung_up && allowance_is_left(&peer->reads, READ_BURST_MS);

	if (peer->wants_subscription ? may_subscribe(peer)
				     : peer->state == PEER_CHOOSING && waited >= GRACE_MS)
		peer_subscribe(peer);
	if (peer->state == PEER_UNAUTHORISED &&
	    (waited >= AUTH_MS || peer->has_hung_up || peer->peers->feed->is_closed))
		peer_complain(peer, "no token came; give the agent's token with --token-file",
			      true);
	peer_confirm_mark(peer);
	if (!transmit(peer) || is_finished(peer))
		close_peer(peer);
	else
		uv_poll_start(&peer->poll,
			      (may_read ? UV_READABLE : 0) | (peer->filled ? UV_WRITABLE : 0),
			      on_ready);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
	struct peer *peer = poll->data;

	if (status < 0 || ((events & UV_READABLE) && !receive(peer)))
		close_peer(peer);
	else
		serve(peer);
}

static void send_refusal(int fd, const char *reason)
{
	char line[REPLY_BYTES];

	send(fd, line, peer_write_error(line, reason), MSG_NOSIGNAL | MSG_DONTWAIT);
	close(fd);
}

/*
 * A client takes a refusal after a hello as final, and tries again after a refusal with no hello.
 */
void peers_refuse(const struct peers *peers, int fd, const char *reason)
{
	char line[STREAM_MAX_LINE];

	send(fd, line, hello_write(&peers->feed->hello, &(struct socket_terms){ true }, line),
	     MSG_NOSIGNAL | MSG_DONTWAIT);
	send_refusal(fd, reason);
}

static void limit_unauthorised(struct peers *peers)
{
	struct peer *oldest = NULL;
	size_t count = 0;

	for (struct peer *at = peers->first; at; at = at->next) {
		if (!at->has_slot && !at->is_dialled) {
			oldest = at;
			count++;
		}
	}
	if (count >= MAX_UNAUTHORISED)
		close_peer(oldest);
}

void peers_add(struct peers *peers, int fd, bool needs_token, bool is_dialled)
{
	struct peer *peer = is_dialled || find_slot(peers, false) ? calloc(1, sizeof(*peer)) : NULL;

	if (!peer || uv_poll_init_socket(peers->loop, &peer->poll, fd)) {
		free(peer);
		send_refusal(fd, NO_SLOT);
		return;
	}
	if (needs_token)
		limit_unauthorised(peers);
	/* Finds a client that vanished while nothing was being sent to it. */
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	peer->poll.data = peer;
	peer->fd = fd;
	peer->peers = peers;
	peer->is_dialled = is_dialled;
	/* Windows that close while the peer is still choosing are sent to it too. */
	peer->first_window = feed_open_window(peers->feed);
	peer->next = peers->first;
	peer->filled = hello_write(&peers->feed->hello, &(struct socket_terms){ needs_token },
				   peer->output);
	peers->first = peer;
	peers->has_dialled |= is_dialled;
	peer_set_state(peer, PEER_UNAUTHORISED);
	if (!needs_token)
		admit(peer);
	serve(peer);
}

void peers_serve(struct peers *peers)
{
	struct error refusal;
	bool is_refused = requests_take_refusal(&peers->feed->requests, &refusal);

	for (struct peer *peer = peers->first, *next; peer; peer = next) {
		next = peer->next;
		if (is_refused && peer_is_served(peer))
			peer_complain(peer, refusal.text, true);
		serve(peer);
	}
}

void peers_drop(struct peers *peers)
{
	while (peers->first)
		close_peer(peers->first);
}
