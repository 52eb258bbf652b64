"""The drop bucket on the local cloud."""

import json

from tests.support.deployment import eventually

HEADER = "Appt #,Chart,Day,Slot,Site,Cell,Speaks,Code\n"
ROWS = [f"drop-{n},drop-p{n},06/15/2098,11:00 AM,lakeside,2025550160,,OK\n" for n in range(12)]


def test_exports_are_imported_and_reported_and_no_log_names_them(example):
    s3, bucket = example.client("s3"), example.env["DUEBELL_DROP_BUCKET"]

    def reported():
        listed = s3.list_objects_v2(Bucket=bucket, Prefix="reports/").get("Contents", [])
        return {each["Key"] for each in listed}

    def drop(rows):
        before = reported()
        s3.put_object(Bucket=bucket, Key="in/private name.csv", Body=HEADER + "".join(rows))
        [key] = eventually(lambda: reported() - before)
        return json.load(s3.get_object(Bucket=bucket, Key=key)["Body"])

    first = drop([*ROWS, "drop-x,drop-px,06/15/2098,11:00 AM,Oncology,,,OK\n"])
    assert (first["counts"]["created"], first["rejected_rows"][0]["column"]) == (12, "Site")
    assert drop(ROWS[1:])["counts"]["cancelled"] == 1
    assert example.state("drop-0") == "cancelled"

    def logged():
        group = "/aws/lambda/duebell-example-drop"
        return str(example.client("logs").filter_log_events(logGroupName=group)["events"])

    eventually(lambda: "RejectedRows" in logged() and "ExportAgeSeconds" in logged())
    assert not [word for word in ("private", "Oncology", "2025550160") if word in logged()]
