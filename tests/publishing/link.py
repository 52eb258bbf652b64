"""A simulated clinic whose events go through the real poster to a server on loopback."""

from dataclasses import replace
from types import SimpleNamespace

from duebell.domain.limits import POST_BATCH
from duebell.handlers.poster import HttpReceiver
from duebell.ports import Depth, EventQueues, QueueDelivery
from duebell.publishing.posting import Poster, enqueue
from duebell_tools.simulator.offline import StillRuntime, offline
from tests.publishing.test_events import Stream
from tests.support.receiver import SECRET


class Queue:
    """It has what the poster needs of SQS, and keeps each wait that it was asked for."""

    def __init__(self, runtime):
        self._runtime, self.visible_at, self.waits_s = runtime, {}, []

    def send(self, bodies_and_delays_s):
        for body, _ in bodies_and_delays_s:
            id, now = self._runtime.token(), self._runtime.now()
            self.visible_at[QueueDelivery(id, id, body, 1, now)] = now

    def receive(self, limit):
        return [each for each, at in self.visible_at.items() if at <= self._runtime.now()][:limit]

    def delete(self, delivery):
        del self.visible_at[delivery]

    def return_to_queue(self, delivery, delay_s):
        self.visible_at[delivery] = self._runtime.now() + delay_s
        self.waits_s.append(delay_s)

    def depth(self):
        return Depth(len(self.visible_at), 0)


class Link:
    def __init__(self, office, url):
        self.office, self.stream = office, Stream(office)
        self.runtime, self.secret, self._cached = StillRuntime(office.now), SECRET, None
        self.queues = EventQueues(Queue(self.runtime), Queue(self.runtime))
        secret = SimpleNamespace(read=self._read_secret, forget=self._forget_secret)
        deps = offline(office.config, self.runtime, office.store)
        self.deps = replace(deps, secret=lambda _: secret, event_queues=self.queues)
        self._poster = Poster(self.deps, self.queues, HttpReceiver(url))

    def publish(self):
        events = self.stream.events()
        self.runtime.at = max(self.runtime.at, self.office.now)
        enqueue(self.deps, self.queues, events)

    def post(self):
        """Does what the event source does, until no message is visible."""
        while batch := self.queues.waiting.receive(POST_BATCH):
            staying = self._poster.handle(batch)
            for each in (each for each in batch if each.id not in staying):
                self.queues.waiting.delete(each)

    def drain(self):
        while waiting := self.queues.waiting.visible_at:
            self.runtime.at = max(self.runtime.at, min(waiting.values()))
            self.post()

    def logged(self, name):
        return [about.get("code") for event, about in self.runtime.logged if event == name]

    def _read_secret(self):
        self._cached = self._cached or self.secret
        return self._cached

    def _forget_secret(self):
        self._cached = None
