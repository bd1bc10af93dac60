calls = 0


def reward_function(params):
    global calls
    calls += 1
    return calls
