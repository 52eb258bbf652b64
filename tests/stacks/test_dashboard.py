import json


def test_four_channels_stand_two_by_two_above_the_rest(everything):
    resources = everything.template["Resources"].values()
    (dashboard,) = (each for each in resources if each["Type"] == "AWS::CloudWatch::Dashboard")
    _, parts = dashboard["Properties"]["DashboardBody"]["Fn::Join"]
    widgets = json.loads("".join(each for each in parts if isinstance(each, str)))["widgets"]
    places = [(each["x"], each["y"], each["width"]) for each in widgets[:5]]
    assert places == [(0, 0, 12), (12, 0, 12), (0, 11, 12), (12, 11, 12), (0, 22, 24)]
    titles = {each["properties"]["title"] for each in widgets[:4]}
    assert titles == {"Email", "SMS", "Push", "Voice"}
