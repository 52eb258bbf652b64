"""The lookup's answer about one visit: was this patient told?"""

from dataclasses import dataclass, replace

from duebell import table
from duebell.desk.standings import VisitStanding
from duebell.desk.told_lines import ToldLine, ToldLines
from duebell.desk.visit_lines import VisitLine, visit_line
from duebell.desk.wording import Wording
from duebell.domain.channels import REPLY_CHANNEL
from duebell.domain.patients.consent import OPT_OUTS
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.reminders.transitions import MERGED
from duebell.domain.schedule.standing import Obstacle


@dataclass(frozen=True)
class VisitAnswer(VisitLine):
    history: list[ToldLine]
    calls: list[str]


def answer_about(
    wording: Wording, found: VisitStanding, now: float, reminders: list[Reminder]
) -> VisitAnswer:
    """`reminders` are the patient's. A visit that is over has let go of those that never went."""
    visit, history, reach = found.visit, found.history, found.reach
    source, is_missed = table.primary_key(type(visit), visit.id), visit.status == "no-show"
    unsent = [r for r in reminders if (r.source, r.quoted_at) == (source, visit.start_at)]
    own = {r.id: r for r in unsent if is_missed and not r.is_follow_up} | history.reminders
    in_order = sorted((r for r in own.values() if r.reason != MERGED), key=lambda r: r.send_at)
    told = ToldLines(wording, now, history.person, reach, visit.zone, history)
    lines, line = list(map(told.line, in_order)), visit_line(wording, found, now)
    more = _why_never_told(found, lines) if is_missed else []
    lines += (told.line(each) for each in unsent if each.is_follow_up)
    if (cause := reach.obstacles.get(REPLY_CHANNEL)) in OPT_OUTS and visit.start_at > now:
        more.append(wording.obstacle(Obstacle(REPLY_CHANNEL, cause)))
    answer = " ".join([line.answer, *(each for each in more if each not in line.answer)])
    calls = [wording.call(each, visit.zone) for each in history.calls]
    return VisitAnswer(**vars(replace(line, answer=answer)), history=lines, calls=calls)


def _why_never_told(found: VisitStanding, lines: list[ToldLine]) -> list[str]:
    standing = found.standing
    if standing.proof or found.history.told:
        return []
    if standing.latest:  # The answer already says what became of that one.
        return ["They were never told."]
    return ["They were never told.", lines[-1].words if lines else "No reminder was planned."]
