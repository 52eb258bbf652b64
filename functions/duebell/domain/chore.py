"""Work that is unfinished carries a time at which somebody looks again."""

from dataclasses import dataclass

from duebell.domain.record import IndexKeys, Record

CHORES = "chores"  # their partition of the `work` index


@dataclass(frozen=True, kw_only=True)
class Chore(Record):
    """A record that the upkeep function attends to at `look_at`, if that is set."""

    look_at: float | None = None

    def index_keys(self) -> IndexKeys:
        if self.look_at is None:
            return {}
        return {"work": (CHORES, f"{int(self.look_at):010d}/{self.KIND}/{self.id}")}
