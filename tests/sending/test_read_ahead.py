from duebell.aws.items import NewerFormat
from duebell.domain.patients.recipient import Recipient

VISIT = {"kind": "appointment", "start": "2027-03-02T10:05"}


def book(office, count):
    office.take(
        [VISIT | {"id": n, "recipient": n, "phone": f"+1202555{n:04}"} for n in range(count)]
    )


def test_a_record_that_cannot_be_read_costs_only_its_own_reminder(office):
    book(office, 10)
    read = office.store._read

    def fail_on_one(kind, id):
        found = read(kind, id)
        if kind is Recipient and found.record and found.record.reference == "3":
            raise NewerFormat
        return found

    office.store._read = fail_on_one
    office.wait(320)
    assert office.states()["sent"] == 9


def test_an_opt_out_after_the_batch_was_read_is_obeyed(office):
    book(office, 10)

    def opt_all_out(call):
        office.sms.on_call = lambda call: None
        for n in range(10):
            office.kernel.spawn(lambda n=n: office.call("opt-out", recipient=n, channel="sms"))

    office.sms.on_call = opt_all_out
    office.wait(320)
    assert office.states()["sent"] <= 3  # those that were claimed while the opt-outs were written
