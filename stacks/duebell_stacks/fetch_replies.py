"""The function that fetches the replies that a provider could not hand over."""

from constructs import Construct

from duebell.domain.limits import FETCH_REPLIES_EVERY_S
from duebell_stacks.channel import Channel, join_vpc
from duebell_stacks.function import Shared, listener
from duebell_stacks.ticks import Ticks


class FetchReplies(Construct):
    def __init__(
        self, scope: Construct, id: str, *, shared: Shared, channel: Channel, ticks: Ticks
    ) -> None:
        super().__init__(scope, id)
        self.function = listener(self, shared, "fetch-replies", ticks.scheduler)
        if shared.config.vpc:  # It calls the provider, as a sender does.
            join_vpc(self.function, shared.config.vpc)
        listing = (each for each in channel.settings.providers if each.vendor.lists_replies)
        for secret in dict.fromkeys(each.secret for each in listing if each.secret):
            self.function.allow_secret(secret)
        ticks.run_every(FETCH_REPLIES_EVERY_S, self.function, "FetchRepliesSchedule")
