"""Two configs that between them turn on every provider and every option."""

from dataclasses import replace

from duebell.config.model import (
    ChannelConfig,
    Config,
    EventsConfig,
    FhirConfig,
    Hl7Config,
    ImportConfig,
    Retention,
    StaffConfig,
    Vpc,
)

EVERYTHING = Config(
    name="test",
    region="eu-west-1",
    channels={
        "email": ChannelConfig(provider="ses", from_="reminders@example.com"),
        "sms": ChannelConfig(provider="twilio", secret="duebell/twilio", from_="+12025550100"),
        "push": ChannelConfig(provider="fcm", secret="duebell/fcm"),
        "voice": ChannelConfig(
            provider="twilio-voice", secret="duebell/twilio", from_="+12025550100"
        ),
    },
    fhir=FhirConfig(secret="duebell/fhir"),
    hl7=Hl7Config(secret="duebell/hl7"),
    events=EventsConfig(bus="default", url="https://example.com/in", secret="duebell/events"),
    import_=ImportConfig(expect_every="26h"),
    retention=Retention(logs_days=1000, dlq_days=1, backups_days=7),
    vpc=Vpc(subnets=("subnet-0a1b2c3d",), security_groups=("sg-0a1b2c3d",)),
)
THE_REST = replace(
    EVERYTHING,
    events=EventsConfig(url="https://example.com/in", secret="duebell/events", format="hl7"),
    staff=StaffConfig(issuer="https://login.example.com", secret="duebell/staff"),
    channels={
        "email": ChannelConfig(provider="webhook", url="https://example.com/send"),
        "sms": ChannelConfig(provider="aws-sms", from_="+12025550100"),
        "push": ChannelConfig(provider="sandbox"),
    },
)
