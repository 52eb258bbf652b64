"""Routes duebell's confirmations to a queue, and reads them as a link to a record system would."""

import json

import boto3

NAME = "duebell-confirmations"
PATTERN = {
    "source": ["duebell"],
    "detail-type": ["confirmed", "wants-to-rebook", "answer-withdrawn"],
    "detail": {"deployment": ["example"]},  # the `name` in duebell.toml, so not a test stack's
}
events, sqs = boto3.client("events"), boto3.client("sqs")

# A rule on the default bus, and a queue that admits only that rule. All of this is safe to repeat.
rule = events.put_rule(Name=NAME, EventPattern=json.dumps(PATTERN))["RuleArn"]
url = sqs.create_queue(QueueName=NAME)["QueueUrl"]
arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
statement = {
    "Effect": "Allow",
    "Principal": {"Service": "events.amazonaws.com"},
    "Action": "sqs:SendMessage",
    "Resource": arn,
    "Condition": {"ArnEquals": {"aws:SourceArn": rule}},
}
policy = {"Version": "2012-10-17", "Statement": [statement]}
sqs.set_queue_attributes(QueueUrl=url, Attributes={"Policy": json.dumps(policy)})
events.put_targets(Rule=NAME, Targets=[{"Id": "queue", "Arn": arn}])
print("Waiting for replies. Ctrl-C stops it.", flush=True)

seen = set()  # an event can come twice. A real link keeps these ids in its database
while True:
    for message in sqs.receive_message(QueueUrl=url, WaitTimeSeconds=20).get("Messages", []):
        event = json.loads(message["Body"])
        if (detail := event["detail"])["id"] not in seen:
            # Update your schedule here, if the visit still has this start.
            print(detail["appointment"], detail["start"], event["detail-type"], flush=True)
            seen.add(detail["id"])
        sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
