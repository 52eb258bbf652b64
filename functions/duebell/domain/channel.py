"""The ways of reaching somebody."""

from typing import Literal, get_args

Channel = Literal["email", "sms", "push"]
CHANNELS: tuple[Channel, ...] = get_args(Channel)
