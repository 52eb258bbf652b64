"""Prints appointments.csv with its dates moved, so that its first day is tomorrow."""

import csv
import sys
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo


def day_of(row: dict[str, str]) -> date:
    month, day, year = map(int, row["Day"].split("/"))
    return date(year, month, day)


rows = list(csv.DictReader(Path(__file__).with_name("appointments.csv").read_text().splitlines()))
tomorrow = datetime.now(ZoneInfo("America/Chicago")).date() + timedelta(days=1)
shift = tomorrow - min(map(day_of, rows))

writer = csv.DictWriter(sys.stdout, rows[0])
writer.writeheader()
writer.writerows(row | {"Day": f"{day_of(row) + shift:%m/%d/%Y}"} for row in rows)
