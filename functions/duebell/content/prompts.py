"""What an automated call says around the clinic's own message."""

from typing import NamedTuple

from duebell.config.model import ChannelConfig


class Prompts(NamedTuple):
    locale: str  # The provider chooses a voice by this.
    menu: str
    stop_menu: str  # for a message that asks for no answer
    private: str
    confirmed: str
    rebook: str
    stopped: str
    sorry: str


PROMPTS = Prompts._fields

_BUILT_IN = {
    "en": Prompts(
        locale="en-US",
        menu="Press 1 to confirm, 2 to ask for another time, 3 to hear this again,"
        " or 9 to stop these calls.",
        stop_menu="Press 3 to hear this again, or 9 to stop these calls.",
        private="This is an automated call with a personal message."
        " Press 1 to hear it, or 9 to stop these calls.",
        confirmed="Thank you. Your visit is confirmed.",
        rebook="Thank you. We will call you to find another time.",
        stopped="You will get no more automated calls from us. Your visits are unchanged.",
        sorry="Sorry, this message is out of date. Please call your clinic if you have a question.",
    ),
    "es": Prompts(
        locale="es-MX",
        menu="Oprima 1 para confirmar, 2 para pedir otro horario, 3 para escuchar de nuevo,"
        " o 9 para no recibir más llamadas.",
        stop_menu="Oprima 3 para escuchar de nuevo, o 9 para no recibir más llamadas.",
        private="Esta es una llamada automática con un mensaje personal."
        " Oprima 1 para escucharlo, o 9 para no recibir más llamadas.",
        confirmed="Gracias. Su cita está confirmada.",
        rebook="Gracias. Le llamaremos para buscar otro horario.",
        stopped="No recibirá más llamadas automáticas de nuestra parte. Sus citas no cambian.",
        sorry="Lo sentimos, este mensaje ya no está vigente. Si tiene dudas, llame a su clínica.",
    ),
}


def prompts_in(settings: ChannelConfig, language: str) -> Prompts:
    """`language` is a template's, and so has been checked to have them all."""
    return Prompts(**_BUILT_IN["en"]._asdict() | _given(settings, language.partition("-")[0]))


def lacking_prompts(settings: ChannelConfig, language: str) -> list[str]:
    return [name for name in PROMPTS if name not in _given(settings, language)]


def _given(settings: ChannelConfig, language: str) -> dict[str, str]:
    built_in = _BUILT_IN[language]._asdict() if language in _BUILT_IN else {}
    return built_in | settings.prompts.get(language, {})
