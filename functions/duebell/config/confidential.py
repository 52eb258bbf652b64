"""Says whether a visit is confidential, by the plans that it has had."""

from duebell.config.model import Config
from duebell.domain.schedule.source import Appointment, Source


def is_certainly_confidential(config: Config, visit: Appointment) -> bool:
    return not config.confidential_plans.isdisjoint((visit.plan, visit.confidential_plan))


def is_confidential(config: Config, source: Source | None) -> bool:
    """A visit whose plan is not known, as when its row was rejected, may be under any."""
    if not isinstance(source, Appointment):
        return False
    plans = [source.plan, *filter(None, [source.confidential_plan])]
    is_unknown = any(name not in config.plans for name in plans)
    return not config.confidential_plans.isdisjoint(config.plans if is_unknown else plans)
