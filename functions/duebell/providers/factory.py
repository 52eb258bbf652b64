"""From a channel's settings to its provider."""

from duebell.config import Channel
from duebell.ports import Provider, Secret, World


def make_provider(world: World, channel: Channel, secret: Secret | None) -> Provider:
    """Each is imported here, so that a sender's cold start pays for its own provider only."""
    config, now = world.config, world.runtime.now
    settings = config.channels[channel]
    match settings.provider:
        case "sandbox":
            from duebell.providers.sandbox import Sandbox

            return Sandbox(world.store, world.runtime)
        case "webhook":
            from duebell.providers.http import Http
            from duebell.providers.webhook import Webhook

            assert settings.url
            return Webhook(settings.url, secret, Http())
        case "twilio":
            from duebell.providers.http import Http
            from duebell.providers.twilio import Twilio

            assert secret
            return Twilio(settings, secret, world.hooks_url, Http(), now)
        case "fcm":
            from duebell.providers.fcm import Fcm
            from duebell.providers.google_login import GoogleLogin
            from duebell.providers.http import Http

            assert secret
            return Fcm(settings, GoogleLogin(secret, now), Http(), now)
        case "ses":
            from duebell.providers.boto import Boto
            from duebell.providers.ses import Ses

            return Ses(settings, config.stack_name, Boto("sesv2", config.region, settings.url))
        case "aws-sms":
            from duebell.providers.aws_sms import AwsSms
            from duebell.providers.boto import Boto

            boto = Boto("pinpoint-sms-voice-v2", config.region, settings.url)
            return AwsSms(settings, config.stack_name, boto, now)
