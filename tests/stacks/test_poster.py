from tests.stacks.everything import THE_REST
from tests.stacks.synthesized import Synthesized


def actions(stack, job, *services):
    allowed = (action for action, _ in stack.grants(job))
    return {action for action in allowed if action.partition(":")[0] in services}


def test_the_poster_of_json_has_one_secret_and_no_table(everything):
    [secret] = [on for action, on in everything.grants("post") if "secretsmanager:" in action]
    assert "secret:duebell/events-??????" in str(secret)
    assert actions(everything, "post", "dynamodb", "events", "lambda") == set()
    assert actions(everything, "publish", "sqs", "events", "secretsmanager") == {
        "sqs:SendMessage",
        "events:PutEvents",
    }


def test_a_url_needs_no_bus_and_hl7_may_only_read_the_table(tmp_path):
    stack = Synthesized(THE_REST, tmp_path)
    assert "StreamSpecification" in stack.one("DynamoDB::Table")
    assert actions(stack, "publish", "sqs", "events") == {"sqs:SendMessage"}
    assert actions(stack, "post", "dynamodb") == {"dynamodb:GetItem", "dynamodb:BatchGetItem"}
