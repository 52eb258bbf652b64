from duebell_tools.simulator.kernel import Kernel


def test_time_does_not_run_back_after_the_clock_is_put_forward():
    kernel, times = Kernel(now=0), []
    kernel.spawn(lambda: times.append(kernel.now), at=10)
    kernel.now = 1000
    kernel.sleep(1)
    assert (times, kernel.now) == ([1000], 1001)


def test_the_next_turn_is_a_tasks_or_else_the_end_of_the_run():
    kernel, turns = Kernel(now=0), []
    for at in (10, 20, 500):
        kernel.spawn(lambda: turns.append(kernel.next_turn_at), at)
    kernel.sleep(100)
    assert turns == [20, 100]
