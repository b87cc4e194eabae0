#include "ports/linux/tracing/record_queue.h"

#include "decode/base/bytes.h"

static void hand_on(struct order *order, const struct record *record)
{
	struct record_queue *queue = CONTAINER_OF(order, struct record_queue, order);

	if (queue->mode->take_record) {
		struct trace_finding finding = queue->mode->take_record(queue->hardware, record);

		queue->on_finding(queue, &finding);
	}
	sideband_take_record(queue->sideband, record);
}

int record_queue_init(struct record_queue *queue)
{
	return order_init(&queue->order, hand_on);
}

void record_queue_fini(struct record_queue *queue)
{
	order_fini(&queue->order);
}

static void read_rings(struct record_queue *queue)
{
	struct hardware *hardware = queue->hardware;
	struct sideband *sideband = queue->sideband;
	struct event_ring *rings = NULL;

	FOR_EACH_CPU(cpu, hardware->plan) {
		rings = event_ring_choose(sideband_ring(sideband, cpu), rings);
		rings = event_ring_choose(&sideband->tracepoints.cpus[cpu].schedule, rings);
		if (queue->mode->ring)
			rings = event_ring_choose(queue->mode->ring(hardware, cpu), rings);
	}
	event_consumer_loss(hardware->consumer, LOSS_DAMAGED_RECORDS,
			    event_rings_collect(rings, &queue->order));
}

/*
 * The rings are read twice. After one pass, a ring that was read early may have got records older
 * than the newest from a ring that was read late. The second pass finds those records.
 */
void record_queue_fetch(struct record_queue *queue)
{
	sideband_catch_up(queue->sideband, record_queue_time(queue));
	read_rings(queue);
	queue->complete_until = record_queue_time(queue);
	sideband_date(queue->sideband, queue->complete_until);
	read_rings(queue);
}

void record_queue_release(struct record_queue *queue)
{
	order_release(&queue->order, queue->complete_until);
	sideband_catch_up(queue->sideband, record_queue_time(queue));
}

uint64_t record_queue_catch_time(struct record_queue *queue)
{
	read_rings(queue);
	return record_queue_time(queue);
}

uint64_t record_queue_time(const struct record_queue *queue)
{
	return queue->order.newest;
}

uint64_t record_queue_date_trace(struct record_queue *queue)
{
	queue->order.newest++;
	if (!queue->sideband->has_events)
		sideband_missed(queue->sideband);
	sideband_catch_up(queue->sideband, record_queue_time(queue));
	return record_queue_time(queue);
}
