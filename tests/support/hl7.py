"""Writes HL7 v2 messages, with each field under its own number."""


def segment(name, **fields):
    given = {int(key[1:]): value for key, value in fields.items()}
    first = 2 if name == "MSH" else 1
    return "|".join([name, *(given.get(n, "") for n in range(first, max(given) + 1))])


def message(event, *segments, at="202703010959", control="m-1", **header):
    who = {"f2": "^~\\&", "f3": "EHR", "f4": "MAIN", "f5": "DUEBELL", "f6": "CLOUD"}
    fields = who | {"f7": at, "f9": event, "f10": control, "f11": "P", "f12": "2.5.1"} | header
    return "".join(f"{each}\r" for each in (segment("MSH", **fields), *segments) if each)


def pid(ids="p^^^MAIN^MR", phones="^PRN^CP^^1^202^5550143", **more):
    return segment("PID", f1="1", f3=ids, f5="Doe^Jo", f13=phones, **more)


def siu(
    event, start="202703021130", *, id="a", status="", site="east", who=None, more=(), **header
):
    """A false `start`, `site` or `who` leaves that out."""
    timing = f"^^^{start}" if start else ""
    sch = segment("SCH", f1=id, f2=id, f7="^chest pain", f11=timing, f25=status)
    ail = segment("AIL", f1="1", f3=f"room4^^^{site}") if site else ""
    return message(
        f"SIU^{event}", sch, pid() if who is None else who, "RGS|1", ail, *more, **header
    )


def cancellation(**fields):
    """With nothing but the id."""
    return siu("S15", "", site="", who="", **fields)
