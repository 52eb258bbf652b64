"""Books a visit, moves it and cancels it, as a clinic's own system would."""

import os
from datetime import datetime, timedelta

from duebell.client import Client

duebell = Client(os.environ["DUEBELL_API_URL"])
start = datetime.now().astimezone().replace(hour=14, minute=30, second=0) + timedelta(days=7)

duebell.set_contact("p-90", phone="+12025550190", language="es")
for time in (start, start + timedelta(days=2)):  # the second moves it
    visit = duebell.book("a-90", recipient="p-90", start=time, location="lakeside")
    print(visit.state, *(f"{reminder.send_at:%a %H:%M} UTC" for reminder in visit.reminders))
print(duebell.cancel_appointment("a-90").state)
